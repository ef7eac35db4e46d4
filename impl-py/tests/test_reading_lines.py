"""The interpreter splits its input ahead of `read_line`, which must not show."""

import subprocess
import sys

import pytest

PROGRAM = """fn main() {
  WAIT
  for _ in 0..20004 {
    match std.io.read_line() {
      Ok(line) => log(format!("{:?}", line.unwrap()))
      Err(_) => log("invalid")
    }
  }
  log(std.io.read_bytes().unwrap().len())
  log(std.io.read_line())
}
"""


@pytest.mark.parametrize("wait", ["", "detach { }"])
def test_lines_then_the_rest_are_as_they_came(tmp_path, wait):
    numbers = [f"é{n}" for n in range(20000)]
    rest = b"a\r\n\nb\r\r\nlast"
    given = b"first\r\n\xff\n\n" + "\r\n".join(numbers).encode() + b"\ntwo\r\r\n" + rest
    (tmp_path / "in").write_bytes(given)
    (tmp_path / "p.mty").write_text(PROGRAM.replace("WAIT", wait))
    command = [sys.executable, "-m", "mighty", "run", "--backend=interp", tmp_path / "p.mty"]
    with (tmp_path / "in").open("rb") as source:
        output = subprocess.check_output(command, stdin=source, encoding="utf-8", timeout=300)
    quoted = [f'"{each}"' for each in numbers]
    expected = ['"first"', "invalid", '""', *quoted, r'"two\r"', str(len(rest)), "Ok(None)"]
    assert output.splitlines() == expected
