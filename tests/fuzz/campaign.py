"""Holds packs of generated programs to their model, and shrinks those that disagree."""

from collections import Counter

from . import library, resources, types
from .arithmetic import DIVISION, OVERFLOW, PANIC, RANGE, literal
from .engines import difference
from .generator import CONSTRUCTS, generate
from .model import JumpError

TRAPS = (OVERFLOW, DIVISION, RANGE, PANIC)


def pack(number, size):
    """Programs that share one compilation. A trap ends the process, so only the last has one."""
    seen, traps = set(), [*[None] * (size - 1), TRAPS[number % len(TRAPS)]]
    return [generate(number, seed, seen, trap) for seed, trap in enumerate(traps, 1)]


def source(programs):
    """One file that runs the programs in turn, each after a line with its name."""
    table = ", ".join(f'("{each.name}", {each.name})' for each in programs)
    parameters = ", ".join(ty for _, ty, _ in programs[0].arguments)
    firsts, seconds = (
        ", ".join(literal(ty, value) for _, ty, value in column)
        for column in zip(*(each.arguments for each in programs), strict=True)
    )
    # Called through a table, since LLVM takes far longer over one function that inlines them all.
    main = f"""\
fn main() {{
  let all: Vec[(Str, fn({parameters}))] = [{table}]
  let (firsts, seconds) = ([{firsts}], [{seconds}])
  let mut at = 0
  for (name, call) in all {{ log(name); call(firsts[at], seconds[at]); at += 1 }}
}}
"""
    declarations = types.DECLARATIONS + library.DECLARATIONS + resources.DECLARATIONS
    return declarations + "".join(each.text() for each in programs) + main


def expected(programs):
    outcomes = [program.outcome() for program in programs]
    lines = [
        line
        for program, outcome in zip(programs, outcomes, strict=True)
        for line in (program.name, *outcome.lines)
    ]
    return lines, outcomes[-1].trap


def disagreement(adapter, engine, programs, step_budget=None):
    return difference(adapter, engine, source(programs), *expected(programs), step_budget)


def reached(programs):
    return sum((program.outcome().reached for program in programs), Counter())


def starved(counts):
    return [each for each in (*CONSTRUCTS, *[f"trap {code}" for code in TRAPS]) if not counts[each]]


def shrunk(programs, fails):
    """The smallest programs found for which `fails` still holds."""
    while len(programs) > 1:
        halves = programs[: len(programs) // 2], programs[len(programs) // 2 :]
        if not (half := next(filter(fails, halves), None)):
            return programs
        programs = half
    (program,) = programs

    def attempt(parts, smaller):
        before, parts[:] = list(parts), smaller
        try:
            program.outcome()
        except (KeyError, JumpError):  # it lost a variable that it needs
            pass
        else:
            if fails([program]):
                return True
        parts[:] = before
        return False

    def reduce(node):
        for index in reversed(range(len(node.children))):
            parts = node.children
            if node.kind == "block" and attempt(parts, parts[:index] + parts[index + 1 :]):
                continue
            for inner in parts[index].children:
                if inner.ty and inner.ty == parts[index].ty:
                    if attempt(parts, [*parts[:index], inner, *parts[index + 1 :]]):
                        break
            reduce(parts[index])

    reduce(program.body)
    for function in program.functions[::-1]:
        others = [each for each in program.functions if each is not function]
        if not attempt(program.functions, others):
            reduce(function)
    return programs


def write_case(folder, programs):
    """In the corpus's format. Its first line is left for whoever finds the rule that was broken."""
    lines, trap = expected(programs)
    files = {"input.mty": source(programs), "command.txt": "run\n"}
    files["expected_stdout.txt"] = "".join(f"{line}\n" for line in lines)
    if trap:
        files |= {"expected_diagnostics.txt": f"{trap}\n", "expected_exit_code.txt": "1\n"}
    folder.mkdir(parents=True, exist_ok=True)
    for name, text in files.items():
        (folder / name).write_text(text, encoding="utf-8")


def shrunk_difference(adapter, programs, found):
    def fails(candidates):
        again = disagreement(adapter, found.engine, candidates)
        if again and again.kind == found.kind == "rejected":
            return again.detail.partition("\n")[0] == found.detail.partition("\n")[0]
        return again is not None and again.kind == found.kind

    return shrunk(programs, fails)
