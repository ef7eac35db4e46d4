"""A path that never answers does not outlast a deadline, and one that answers is read whole."""

import os
import threading

import pytest

from mighty import driver
from mighty.codegen import piped_agents, support

LARGE = "0123456789" * 30_000


@pytest.fixture
def pipe(tmp_path):
    os.mkfifo(tmp_path / "pipe")
    return tmp_path / "pipe"


@pytest.mark.parametrize(
    ("operation", "options"), [('read("pipe")', []), ('write("pipe", "x")', ["--seed=1"])]
)
def test_a_deadline_stops_a_silent_pipe_and_replays(mighty, pipe, operation, options):
    program = f"fn main() {{ task scope @50ms {{ let _ = std.fs.{operation} }} }}"
    result = mighty("run", *options, "--record=t", "p.mty", files={"p.mty": program})
    assert result.returncode == 1 and result.stderr.startswith("trap MT5011")
    pipe.unlink()
    assert mighty("replay", "t", "--byte-identical", "--program=p.mty").returncode == 0


def test_an_asker_meets_its_deadline_while_another_agent_is_stuck_on_a_pipe(mighty, pipe):
    program = """agent Reader {
  on Read() { let _ = std.fs.read("pipe") }
}
fn main() {
  let reader = spawn Reader()
  reader!Read()
  task scope @100ms { std.time.sleep(10s) }
}
"""
    result = mighty("run", "--seed=1", "p.mty", files={"p.mty": program})
    assert result.stderr.startswith("trap MT5011")


def test_more_than_a_pipe_holds_passes_both_ways_under_a_deadline(mighty, tmp_path, pipe):
    program = """fn main() {
  task scope @1000s {
    std.fs.write("pipe", "0123456789".repeat(30000)).unwrap()
    log(std.fs.read_to_string("back").unwrap().len())
  }
}
"""
    os.mkfifo(tmp_path / "back")
    seen = []

    def echo():
        seen.append(pipe.read_text())
        (tmp_path / "back").write_text(seen[0])

    threading.Thread(target=echo, daemon=True).start()
    assert mighty("run", "p.mty", files={"p.mty": program}).stdout == f"{len(LARGE)}\n"
    assert seen == [LARGE]


def test_a_link_to_a_pipe_with_no_name_is_followed(mighty):
    program = 'fn main() { std.fs.write("/dev/stderr", "through the link").unwrap() }'
    result = mighty("run", "--backend=interp", "p.mty", files={"p.mty": program})
    assert (result.returncode, result.stderr) == (0, "through the link")


def test_agents_that_compute_a_pipes_name_take_turns_by_default(mighty, pipe):
    program = """fn name() -> Str { "PIPE".to_lower() }
agent Reader { on Read() { log(std.fs.read_to_string(name())) } }
agent Writer { on Write() { let _ = std.fs.write(name(), "hello") } }
fn main() {
  let reader = spawn Reader()
  let writer = spawn Writer()
  reader!Read()
  writer!Write()
}
"""
    ran = mighty("run", "p.mty", files={"p.mty": program})
    assert (ran.stdout, ran.stderr) == ("Ok(hello)\n", "")


PARTS = """fn load() { let _ = std.fs.read("a") }
fn both(desk: Desk) { load(); desk!Note() }
struct Saver {}
impl Drop for Saver { fn drop(&mut self) { load() } }
agent Desk { on Note() {} }
agent Clerk(desk: Desk) {
  on Load() { load() }
  on Pass() { desk!Note() }
}
"""


@pytest.mark.parametrize(
    ("body", "is_held_up"),
    [
        ("load(); desk!Note()", False),
        ("both(desk)", False),
        ("desk?Note(); clerk?Load(); for _ in 0..3 { clerk?Pass() }", False),
        ("desk!Note(); load()", True),
        ("clerk!Load()", True),
        ("clerk?Pass(); load()", True),
        ("both(desk); load()", True),
        ("for _ in 0..2 { both(desk) }", True),
        ("let later = fn() { load() }; desk!Note(); later()", True),
        ("let saver = Saver {}; desk!Note()", True),
    ],
)
def test_only_a_file_that_can_follow_a_send_needs_the_interpreter(tmp_path, body, is_held_up):
    main = f"fn main() {{ let desk = spawn Desk(); let clerk = spawn Clerk(desk); {body} }}"
    (tmp_path / "p.mty").write_text(PARTS + main)
    program = driver.lower(driver.check(tmp_path / "p.mty"), support.engine("jit"))
    assert piped_agents.may_be_held_up(program) == is_held_up


def test_an_endless_device_does_not_outgrow_a_memory_budget(mighty):
    program = 'fn main() { budget { mem 1MiB } run { let _ = std.fs.read("/dev/zero") } }'
    assert mighty("run", "p.mty", files={"p.mty": program}).returncode == 4
