import functools
from fractions import Fraction
from random import Random

import pytest

from mighty.adapter import MightyAdapter
from mighty_harness.adapter import Engine
from mighty_harness.cases import find_cases

from .fuzz import arithmetic, campaign, oracles
from .fuzz.engines import ENGINES, difference
from .fuzz.families import CYCLE
from .rivals.catalogue import RIVALS
from .rivals.rival import Rival, RivalAdapter, trial

on_every_engine = pytest.mark.parametrize("engine", ENGINES, ids=lambda engine: engine.value)
PACKS = range(CYCLE)


@pytest.fixture(autouse=True)
def verify_sir(monkeypatch):
    monkeypatch.setenv("MTY_VERIFY_SIR", "1")


@functools.cache
def pack(number):
    return campaign.pack(number, 12)


@functools.cache
def table(name):
    # `nox -s fuzz` tries every type. 128-bit division takes too long to compile for CI.
    few = {
        "integer_operations": [("I8", "U16", "I32", "I64", "U64")],
        "casts": [("I8", "U32", "U64", "I128", "F32", "F64")],
    }
    return getattr(oracles, name)(0, *few.get(name, ()))


def table_difference(adapter, engine, table):
    return difference(adapter, engine, table.source, table.lines, table.trap)


@on_every_engine
@pytest.mark.parametrize("number", PACKS)
def test_generated_programs_match_their_model(number, engine):
    found = campaign.disagreement(MightyAdapter(), engine, pack(number))
    assert not found, f"{found}\nshrink it: nox -s fuzz -- --seed {number} --size 12 --packs 1"


def test_generated_programs_starve_no_construct():
    assert campaign.starved(campaign.reached([each for n in PACKS for each in pack(n)])) == []


@pytest.mark.parametrize(
    "name",
    [
        "aliased_vectors",
        "lost_field_writes",
        "first_field_reads",
        "floor_division",
        "no_destructors",
        "moves_as_if_loops_ran_once",
        "moves_under_references",
    ],
)
def test_generated_programs_catch_a_rival(name):
    adapter = RivalAdapter(RIVALS[name])
    # A rival may loop for ever, as over a vector that it is growing.
    found = (campaign.disagreement(adapter, Engine.INTERPRETER, pack(n), 100_000) for n in PACKS)
    assert any(each and each.kind in ("output", "ending") for each in found)


def test_a_failure_shrinks_into_a_case(tmp_path):
    rival = RIVALS["no_destructors"]
    adapter, programs = RivalAdapter(rival), campaign.pack(0, 4)
    size = sum(len(each.text()) for each in programs)
    found = campaign.disagreement(adapter, Engine.INTERPRETER, programs)
    shrunk = campaign.shrunk_difference(adapter, programs, found)
    campaign.write_case(tmp_path / "runtime" / "shrunk", shrunk)
    (case,) = find_cases(tmp_path)
    assert sum(len(each.text()) for each in shrunk) < size / 20
    assert trial(rival, case)[0]
    assert trial(Rival("ours", ""), case) == (False, "")


@on_every_engine
@pytest.mark.parametrize("name", [make.__name__ for make in oracles.TABLES])
def test_exact_table(name, engine):
    assert not (found := table_difference(MightyAdapter(), engine, table(name))), str(found)


@on_every_engine
@pytest.mark.parametrize("seed", [0, 8, 16, 45, 4, 26, 83])
def test_integer_operation_traps(seed, engine):
    found = table_difference(MightyAdapter(), engine, oracles.integer_trap(seed))
    assert not found, str(found)


@pytest.mark.parametrize(
    ("name", "rival"),
    [
        ("integer_operations", "floor_division"),
        ("integer_trap", "wrapping_add"),
        ("casts", "float_casts_wrap"),
        ("float_operations", "f32_held_as_f64"),
        ("float_printing", "literals_read_as_f32"),
        ("float_parsing", "literals_read_as_f32"),
        ("float_reading", "text_read_as_f32"),
    ],
)
def test_exact_table_catches_a_rival(name, rival, monkeypatch):
    monkeypatch.delenv("MTY_VERIFY_SIR")
    found = table_difference(RivalAdapter(RIVALS[rival]), Engine.INTERPRETER, table(name))
    assert found and found.kind in ("output", "ending")


def test_the_oracle_agrees_with_pythons_own_floats():
    random = Random(0)
    for _ in range(300):
        text = f"{random.getrandbits(70)}e{random.randint(-345, 280)}"
        value = arithmetic.rounded("F64", Fraction(text))
        assert value == float(text)
        assert Fraction(arithmetic.float_text("F64", value)) == Fraction(repr(value))
