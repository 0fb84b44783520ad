"""Fails allocations of one rank in turn: the job passes, or ends with a message about memory."""
import json
import os
from itertools import count

import pytest
from harness import BUILD, scenario, weft

STRIDE = 1 if "WEFT_MPI_SEEDS" in os.environ else 23
BATCH = 20


@pytest.mark.parametrize("name", ["communicators", "datatypes", "topologies"])
def test_failing_allocations_end_the_job_cleanly(tmp_path, name):
    program = {"run": [str(BUILD / "tests" / "mpi" / "standard" / name)]}
    runs = []
    for first in count(0, BATCH * STRIDE):
        folder = tmp_path / str(first)
        folder.mkdir()
        for skip in range(first, first + BATCH * STRIDE, STRIDE):
            fault = {"fail_call": {"call": "alloc", "rank": 1, "skip": skip, "optional": True}}
            scenario(folder, json.dumps({"programs": [program], "faults": [fault]}), f"{skip:05}.yaml")
        runs += weft(folder, "run", ".", status=None).json["runs"]
        if runs[-1]["counters"]["faults.fired"] == 0:
            break
    failures = {run["scenario"]: run["failure"] for run in runs if run["status"] != "pass"}
    assert len(failures) > 2
    assert not {skip: failure for skip, failure in failures.items()
                if failure["kind"] != "exit" or "memory" not in failure["message"]}
