"""Two builds give the same digests. `make test-determinism` runs this, since it needs a second build."""
import json
import os
from pathlib import Path

import pytest
from harness import LIBRARY, WEFT, run


@pytest.mark.parametrize("seed", [0, 1, 2])
def test_every_library_scenario_has_the_same_digest(tmp_path, seed):
    def digests(command):
        runs = json.loads(run(command, "run", LIBRARY, "--seed", seed, "--json", "-", cwd=tmp_path).stdout)["runs"]
        return {entry["file"]: entry["digest"] for entry in runs}

    assert digests(Path(os.environ["WEFT_OTHER_BUILD"]) / "bin" / "weft") == digests(WEFT)
