"""A trace with a value of the wrong type is refused, wherever that value is."""

import json

import pytest

from mighty.diagnostics.report import InputError
from mighty.runtime import trace

PROGRAM = """use std.http
agent Api: http.Handler { on Request(request) -> http.ok("hi") }
fn main(net: Net) -> Unit!Error {
  log(std.time.now(), std.rand.Rng.new().next_u64(), std.env.var("WHO"), std.io.read_line()?)
  log(std.fs.read_to_string("p.mty")?.len())
  let server = http.start(":0", spawn Api())?
  log(net.get("http://" + server.address())?)
  let stream = std.net.tcp.connect(server.address())?
  stream.write("no\\r\\n\\r\\n")?
  log(stream.read()?.len())
  stream.close()
  http.shutdown(server)
  Ok(())
}
"""
WRONG = (None, True, -1, 1.5, float("inf"), "\u20ac", [], [[]], {"a": 1})


def places(holder, key):
    yield holder, key
    if isinstance(value := holder[key], list | dict):
        for inner in value if isinstance(value, dict) else range(len(value)):
            yield from places(value, inner)


def test_each_value_that_a_replay_is_given_is_checked(mighty, tmp_path):
    ran = mighty("run", "--record=t", "p.mty", files={"p.mty": PROGRAM}, stdin="line\n")
    assert (ran.returncode, ran.stderr) == (0, "")
    assert mighty("replay", "t", "--byte-identical", "--program=p.mty").returncode == 0
    path = tmp_path / "t"
    document = json.loads(path.read_text().removeprefix(trace.MAGIC))
    reads = [
        fields for event in document["events"] for fields in event.values() if "value" in fields
    ]
    samples = {subject: news for news in document["rerun"]["samples"].values() for subject in news}
    roots = [(fields, "value") for fields in reads] + [(document["rerun"], "output")]
    roots += [(news, subject) for subject, news in samples.items()] + [(document, "version")]
    assert len(roots) > 15
    for holder, key in [place for root in roots for place in places(*root)]:
        right = holder[key]
        for wrong in WRONG:
            if type(wrong) is not type(right) or wrong in (-1, "\u20ac", [[]]):
                holder[key] = wrong
                path.write_text(trace.MAGIC + json.dumps(document))
                with pytest.raises(InputError, match="is damaged"):
                    trace.read(path)
        holder[key] = right


@pytest.mark.parametrize(
    ("old", "new", "reason"),
    [
        ('"value": ', '"value": "soon", "was": ', "event 0 has no value of the type"),
        ('"arguments": []', r'"arguments": ["\ud800"]', "surrogates"),
        ('"events":[', '"events":[7,', "event 0 is not one kind"),
        ('"events":[', '"events":' + "[" * 100_000, "recursion"),
    ],
    ids=["value", "argument", "event", "nesting"],
)
def test_the_command_says_so_in_one_line(mighty, tmp_path, old, new, reason):
    mighty("run", "--record=t", "p.mty", files={"p.mty": "fn main() { log(std.time.now()) }"})
    files = {"t": (tmp_path / "t").read_text().replace(old, new)}
    ran = mighty("replay", "t", "--byte-identical", "--program=p.mty", files=files)
    (line,) = ran.stderr.splitlines()
    assert line.startswith("error: t is damaged")
    assert reason in line
