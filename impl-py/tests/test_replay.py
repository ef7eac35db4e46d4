"""`--seed`, `--record`, `mighty replay` and MTY_TRACE."""

import json

import pytest

FLAKY = """agent Part {
  on Fail() { panic("broken") }
  on Ping() -> std.time.now()
}
supervisor Top strategy OneForOne {
  child part = Part()
  on_fail(part) { backoff 1s..9s; restart up_to 1 in 1h }
}
fn main() {
  let top = spawn Top()
  for _ in 0..2 {
    top.part!Fail()
    log(top.part?Ping().as_nanos())
    std.time.sleep(2h)
  }
  budget { wall 20ms } run { loop {} }
}
"""

WORLDLY = """use std.http
agent Api: http.Handler {
  on Request(req) -> http.ok(std.time.now().as_nanos())
}
fn main(net: Net) -> Unit!Error {
  log(std.fs.read_to_string("in.txt")?, std.env.var("WHO"), std.io.read_line()?, std.env.args())
  std.fs.write("out.txt", "written")?
  let server = http.start(":0", spawn Api())?
  log(server.address(), net.get("http://" + server.address())?)
  http.shutdown(server)
  budget { wall 30ms } run {
    for n in 0..2_000_000_000 { if n % 1000 == 0 { log(n) } }
  }
  Ok(())
}
"""

ECHO = "agent Echo { on Say(text: Str) -> text }\nfn main() {\n  let e = spawn Echo()\n"
ECHO += '  log(e?Say("hi"), 1)\n}\n'


def test_a_seed_makes_hours_pass_at_once_and_alike(mighty, tmp_path):
    first, again, other = (
        mighty("run", f"--seed={seed}", f"--record={name}", "p.mty", files={"p.mty": FLAKY})
        for seed, name in ((1, "a"), (1, "b"), (2, "c"))
    )
    early, late = (int(line) / 1e9 for line in first.stdout.split())
    assert 1 <= early <= 9.1 and 7201 <= late - early <= 7209.1
    assert "wall-time budget" in first.stderr and first.returncode == 3
    assert first.stdout == again.stdout != other.stdout
    assert (tmp_path / "a").read_bytes() == (tmp_path / "b").read_bytes()
    summary = json.loads(mighty("replay", "a", "--json").stdout)
    assert (summary["runtime_seed"], summary["agent_count"]) == (1, 1)
    assert (summary["events"]["BudgetExhausted"], summary["events"]["Exit"]) == (1, 3)
    assert mighty("replay", "a", "--byte-identical", "--program=p.mty").returncode == 0


def test_a_replay_needs_nothing_from_the_world_and_changes_nothing_in_it(mighty, tmp_path):
    files = {"p.mty": WORLDLY, "in.txt": "é"}
    first = mighty(
        "run", "--record=t", "p.mty", "--", "x", files=files, env={"WHO": "w"}, stdin="s"
    )
    assert first.stdout.startswith("é w Some(s) [x]\n") and first.returncode == 3
    for name in ("in.txt", "out.txt"):
        (tmp_path / name).unlink()
    again = mighty("replay", "t", "--byte-identical", "--program=p.mty")
    assert again.stdout.startswith("identical: ") and again.returncode == 0
    assert not (tmp_path / "out.txt").exists()


def test_a_replay_reports_the_first_difference(mighty):
    mighty("run", "p.mty", files={"p.mty": ECHO}, env={"MTY_RECORD_TRACE": "t"})
    events = [json.loads(line) for line in mighty("replay", "t", "--dump-json").stdout.splitlines()]
    assert [[*each["event"]] for each in events] == [["Spawn"], ["MessageSent"], ["MessageHandled"]]
    for old, new, told in (
        ('"hi"', '"ho"', "event 1 differs"),
        (", 1)", ", 2)", 'line 1 of the output differs\n  recorded: "hi 1\\n"'),
    ):
        files = {"q.mty": ECHO.replace(old, new)}
        result = mighty("replay", "t", "--byte-identical", "--program=q.mty", files=files)
        assert result.stdout.startswith(told) and result.returncode == 1
    assert mighty("replay", "t", "--byte-identical").returncode == 2


@pytest.mark.parametrize(
    ("content", "told"),
    [
        ("fn main() {}", "is not a trace"),
        ('MTYTRACE{"version":2,"events":[', "cut short"),
        ('MTYTRACE{"version":2,"events":[7]}', "damaged"),
        ('MTYTRACE{"version":99}', "version 99"),
    ],
)
def test_a_bad_trace_is_refused(mighty, content, told):
    result = mighty("replay", "t", files={"t": content})
    assert told in result.stderr and result.returncode == 1


def test_telemetry_is_a_json_line_for_each_event(mighty, tmp_path):
    result = mighty("run", "p.mty", files={"p.mty": ECHO}, env={"MTY_TRACE": "stderr"})
    kinds = [json.loads(line)["kind"] for line in result.stderr.splitlines()]
    assert kinds == ["spawn", "ask", "turn_start", "turn_end", "reply", "shutdown"]
    mighty("run", "--seed=1", "p.mty", files={"p.mty": FLAKY}, env={"MTY_TRACE": "file:log"})
    events = [json.loads(line) for line in (tmp_path / "log").read_text().splitlines()]
    assert {"send", "restart", "budget_breach"} <= {event["kind"] for event in events}
    assert events[-1]["ts"] > 4 * 3600 * 1000


CROWD = """use std.http
agent Api: http.Handler {
  served = 0
  on Request(req) { served += 1; std.time.sleep(1ms * std.rand.range(0u64, 3)); http.ok(served) }
}
agent Closer(server: http.Server) {
  left = 10
  on Done() { left -= 1; if left == 0 { http.shutdown(server) } }
}
fn main() -> Unit!NetErr {
  let server = http.start(":0", spawn Api())?
  let closer = spawn Closer(server)
  for client in 0..10 {
    detach {
      for _ in 0..3 { log(client, std.net.get("http://" + server.address())) }
      closer!Done()
    }
  }
  Ok(())
}
"""


def test_a_seed_settles_a_race_between_clients(mighty):
    first, again = (mighty("run", "--seed=5", "p.mty", files={"p.mty": CROWD}) for _ in range(2))
    assert first.stdout.count("Ok(") == 30
    assert first.stdout == again.stdout


def test_a_trace_with_a_field_of_the_wrong_type_is_called_damaged(mighty, tmp_path):
    mighty("run", "--record=t", "p.mty", files={"p.mty": "fn main() { log(std.time.now()) }"})
    whole = (tmp_path / "t").read_text()
    for old, new in (('"value"', '"other"'), ('"arguments": []', '"arguments": 1')):
        files = {"t": whole.replace(old, new)}
        ran = mighty("replay", "t", "--byte-identical", "--program=p.mty", files=files)
        assert ran.stderr.startswith("error: t is damaged")


def test_a_program_that_waits_where_the_recorded_one_did_not_differs(mighty):
    program = "fn main() { for _ in 0..20 { log(std.time.now()) } }"
    files = {"p.mty": program, "q.mty": program.replace("for", "std.time.sleep(1h); for")}
    mighty("run", "--record=t", "p.mty", files=files)
    replayed = mighty("replay", "t", "--byte-identical", "--program=q.mty")
    assert (replayed.returncode, replayed.stderr) == (1, "")
    assert replayed.stdout.startswith("event 0 differs")
