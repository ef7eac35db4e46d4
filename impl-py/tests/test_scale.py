"""Memory follows the number of agents and not the number of messages."""

import os
import subprocess
import sys

RING = """agent Node {
  next: Option[Node] = None
  on Link(other: Node) { next = Some(other) }
  on Token(left: I64) { if left > 1 { next.unwrap()!Token(left - 1) } else { log("done") } }
}
fn main() {
  let mut all: Vec[Node] = Vec.new()
  for _ in 0..100_000 { all.push(spawn Node()) }
  for n in 0..100_000 { all[n]?Link(all[(n + 1) % 100_000]) }
  all[0]!Token(MESSAGES)
}
"""
JOBS = """agent Worker { on Work(job: I64) {} }
supervisor Guard strategy OneForOne { child worker = Worker() }
fn main() {
  for job in 0..MESSAGES {
    let guard = spawn Guard()
    let worker = spawn Worker()
    worker!Work(job)
    worker?Work(job)
    guard.worker?Work(job)
  }
  log("done")
}
"""


def peak_memory(folder, messages, program=RING):
    (folder / "p.mty").write_text(program.replace("MESSAGES", str(messages)))
    command = [sys.executable, "-m", "mighty", "run", "--backend=interp", "p.mty"]
    with subprocess.Popen(command, cwd=folder, stdout=subprocess.PIPE) as process:
        assert process.stdout.read() == b"done\n"
        return os.wait4(process.pid, 0)[2].ru_maxrss


def test_five_million_messages_take_no_more_memory_than_a_tenth_as_many(tmp_path):
    assert peak_memory(tmp_path, 5_000_000) < 1.05 * peak_memory(tmp_path, 500_000)


def test_agents_that_are_done_with_are_freed(tmp_path):
    assert peak_memory(tmp_path, 150_000, JOBS) < 1.5 * peak_memory(tmp_path, 30_000, JOBS)
