"""Exploration finds the bug in each MPI race program, and nothing in its fixed form."""
import os
import re

import pytest
from harness import BUILD, weft

SEEDS = int(os.environ.get("WEFT_MPI_SEEDS", 200))
CAUSES = {
    "any_source_order": r"part filed under the wrong rank",
    "early_reuse": r"buffer of MPI_Isend \(.*early_reuse.c:\d+\) was changed",
    "head_to_head": r"cycle of waits: rank (\d) -> rank \d -> rank \1(.|\n)*MPI_Send \(.*head_to_head.c",
    "ready_send": r"MPI_Rsend \(.*ready_send.c:\d+\) made a ready send with no receive posted",
    "termination": r"stopped with a task in flight",
    "waitany_order": r"digits out of order",
}


def explore(folder, name, form, seeds, status, first=1):
    return weft(folder, "explore", "--seeds", seeds, "--first-seed", first, "-n", 4, "--",
                BUILD / "tests" / "races" / "mpi" / name, form, status=status).json


@pytest.mark.parametrize("first", [1, 4711, 10**12])
@pytest.mark.parametrize("name", CAUSES)
def test_buggy_form_fails_within_100_seeds(tmp_path, name, first):
    message = explore(tmp_path, name, "buggy", 100, 1, first)["runs"][0]["failure"]["message"]
    assert re.search(CAUSES[name], message), message


@pytest.mark.parametrize("name", CAUSES)
def test_fixed_form_passes_at_every_seed(tmp_path, name):
    assert explore(tmp_path, name, "fixed", SEEDS, 0)["summary"]["passed"] == SEEDS
