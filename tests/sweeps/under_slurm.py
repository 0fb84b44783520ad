"""The documented job array, on a real Slurm. `make test-slurm` runs this."""
from pathlib import Path

from sweep import check_equals_one_sweep, documented


def test_a_job_array_gives_the_verdicts_and_coverage_of_one_sweep(tmp_path):
    check_equals_one_sweep(tmp_path, documented("Slurm"), wrapper=[Path(__file__).with_name("with-slurm")])
    assert sorted(path.name for path in tmp_path.glob("slurm-*.log")) == [f"slurm-{n}.log" for n in range(1, 5)]
