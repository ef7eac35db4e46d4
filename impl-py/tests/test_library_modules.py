"""What a conformance case cannot see: standard error, the host's seed, and refusals."""

import pytest


def run(mighty, source, *options):
    return mighty("run", *options, "main.mty", files={"main.mty": source})


def test_a_logger_writes_one_line_for_each_message_at_or_above_its_level(mighty):
    source = r"""
    use std.log.Level
    fn main() {
      let logger = Logger.new("disk").with_level(Level.Warn)
      logger.info("unseen")
      logger.warn("full\nERROR forged")
      std.log.debug([1, 2])
    }
    """
    done = run(mighty, source, "--backend", "interp")
    assert (done.stdout, done.stderr) == ("", "WARN disk: full\\nERROR forged\nDEBUG [1, 2]\n")


def test_the_seed_of_a_run_decides_its_random_numbers(mighty):
    source = "fn main() { log(std.rand.next_u64(), std.rand.range(0, 1000000), std.rand.float()) }"
    first, again, other = (run(mighty, source, "--seed", seed).stdout for seed in "112")
    assert first == again != other


@pytest.mark.parametrize(
    "use", ["v.sort()", "log(v.contains(&v[0]))", "log(v[0].cmp(v[0]))", "log(std.json.encode(v))"]
)
def test_capabilities_have_no_order_and_no_encoding(mighty, use):
    source = f"fn main(fs: Fs) {{\nlet mut v = Vec.new()\nv.push(fs)\nlog(v)\n{use}\n}}"
    done = run(mighty, source, "--backend", "interp")
    assert (done.returncode, done.stdout) == (1, "")
    assert "MT2017" in done.stderr
    assert "`Fs`" in done.stderr
