import pytest

SPAWN = """// run: echo '{"ts": 1, "kind": "spawn", "n": 1}' > "${MTY_TRACE#file:}"\n"""


def outcome(kit, source, scene, adapter="", **files):
    kit.add("runtime/01_one", source, "run", **{"scene.toml": scene}, **files)
    return kit.run("--adapter", kit.adapter(adapter))["runtime/one"]


@pytest.mark.parametrize(
    ("shell", "scene", "stdout"),
    [
        ("cat", "stdin = 'data.txt'", "given"),
        ("echo $A", "environment.A = 'set'", "set"),
        ("cat in/link", "links = {'in/link' = '../data.txt'}", "given"),
        ("echo back > p; head -n1", "pipes = ['p']\nstdin = 'p'", "back"),
    ],
)
def test_a_program_is_given_its_scene(kit, shell, scene, stdout):
    files = {"data.txt": "given"}
    assert outcome(kit, f"// run: {shell}\n", scene, stdout=stdout, **files) == "passed"


@pytest.mark.parametrize(
    ("shell", "scene", "status", "wanted"),
    [
        (": > up; while :; do :; done", "interrupt_on = 'up'", "130", "passed"),
        ("kill -INT $$", "closed_stdout = true", "130", "failed"),
        ("exec yes", "closed_stdout = true\nquiet = true", "141", "passed"),
        ("echo a >&2", "quiet = true", "0", "failed"),
        ("echo a b >&2", "stderr_has = ['a', 'b']", "0", "passed"),
        ("echo a b >&2", "stderr_has = ['b', 'a']", "0", "failed"),
        ("true", "telemetry = [{kind = 'spawn'}]", "0", "failed"),
    ],
)
def test_endings_and_what_is_left(kit, shell, scene, status, wanted):
    assert outcome(kit, f"// run: {shell}\n", scene, exit_code=status) == wanted


@pytest.mark.parametrize(
    ("events", "wanted"),
    [("n = 1}", "passed"), ("n = 2}", "failed"), ("n = 1}, {kind = 'send'}", "failed")],
)
def test_telemetry(kit, events, wanted):
    assert outcome(kit, SPAWN, f"telemetry = [{{kind = 'spawn', {events}]") == wanted


@pytest.mark.parametrize(("shell", "wanted"), [("echo $3 $5", "passed"), ("echo $$", "failed")])
def test_a_seed_must_give_one_result(kit, shell, wanted):
    adapter = "seed = '-s{seed}'\ncommands.run = '{command} run {file} -- {arguments}'"
    files = {"stdout": "-s0 a b"} if wanted == "passed" else {}
    scene = "seed = 0\narguments = ['a b']"
    assert outcome(kit, f"// run: {shell}\n", scene, adapter, **files) == wanted


@pytest.mark.parametrize(("key", "wanted"), [("replays", "passed"), ("diverges", "failed")])
def test_a_replay_has_nothing_of_the_scene(kit, key, wanted):
    adapter = "".join(f"commands.{n} = '{{command}} {n} {{file}}'\n" for n in ("trace", "replay"))
    source = '// trace: echo $A > t\n// replay: test "$(cat t)-$A" = set-\n'
    assert outcome(kit, source, f"environment.A = 'set'\n{key} = ['input.mty']", adapter) == wanted


@pytest.mark.parametrize(("version", "wanted"), [(2, "passed"), (3, "failed")])
def test_a_summary_has_the_listed_fields(kit, version, wanted):
    adapter = "".join(f"commands.{n} = '{{command}} {n} {{file}}'\n" for n in ("trace", "summary"))
    source = """// summary: echo '{"version": 2, "other": 0}'\n"""
    assert outcome(kit, source, f"summary.version = {version}", adapter) == wanted


@pytest.mark.parametrize("scene", ["seed = 1", "arguments = ['a']", "quiet = true"])
def test_what_an_adapter_declines_is_no_pass(kit, scene):
    assert outcome(kit, "", scene, "declines = ['quiet']") == "unsupported"


@pytest.mark.parametrize(
    "scene",
    [
        "sead = 1",
        "seed = 'one'",
        "stdin = 'absent'",
        "pipes = ['../outside']",
        "links = {up = '..', 'up/outside' = 'x'}",
        "pipes = ['input.mty']",
        "[",
    ],
)
def test_a_scene_that_cannot_be_staged_is_malformed(kit, scene):
    assert outcome(kit, "", scene) == "malformed"
