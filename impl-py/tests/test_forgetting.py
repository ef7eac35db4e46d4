"""A long-lived process can let go of what it has checked."""

import subprocess
import sys

SCRIPT = """
import gc
from pathlib import Path
from mighty import driver
from mighty.hir.items import Package

path = Path("main.mty")
text = '''
struct Pair[T] { items: Vec[T] }
trait Named { fn name(&self) -> Str }
impl[T] Named for Pair[T] { fn name(&self) -> Str { format!("{}", self.items.len()) } }
agent Counter { count: I64 = 0
  on Add(by: I64) -> { count += by } }
fn main() {
  let named: dyn Named = Pair { items: [Some(1)] }
  let counter = spawn Counter()
  counter!Add(1)
  log(named.name())
}'''
for _ in range(3):
    assert not driver.check(path, {path: text}).report.diagnostics
    driver.forget()
    print(sum(isinstance(each, Package) for each in gc.get_objects()))
"""


def test_no_package_outlives_forgetting_and_checks_go_on(tmp_path):
    ran = subprocess.run(
        [sys.executable, "-c", SCRIPT], cwd=tmp_path, capture_output=True, text=True
    )
    assert (ran.stdout, ran.stderr) == ("0\n0\n0\n", "")
