"""The programs that test the standard, which `make test-open-mpi` also runs under Open MPI."""
import os
import re

import pytest
from harness import BUILD, ROOT, weft

FOLDER = ROOT / "tests" / "mpi" / "standard"
NAMES = sorted(source.stem for source in FOLDER.glob("*.c"))
SEEDS = int(os.environ.get("WEFT_MPI_SEEDS", 100)) // 20


def program(name):
    return BUILD / "tests" / "mpi" / "standard" / name


# Above eight ranks, some collectives change algorithm.
@pytest.mark.parametrize("ranks", [1, 2, 3, 4, 7, 11])
@pytest.mark.parametrize("name", NAMES)
def test_passes_and_leaks_nothing(tmp_path, name, ranks):
    done = weft(tmp_path, "run", "-n", ranks, "--", program(name))
    assert re.fullmatch(r"passed \d+ tests with \d+ checks\n", done.stdout)
    assert "without freeing" not in done.stderr


@pytest.mark.parametrize("name", NAMES)
def test_passes_at_every_seed(tmp_path, name):
    done = weft(tmp_path, "explore", "--seeds", SEEDS, "-n", 3, "--", program(name), timeout=1200)
    assert done.json["summary"]["passed"] == SEEDS


def test_every_function_provided_is_called():
    header = (ROOT / "core" / "mpi" / "include" / "mpi-functions.h").read_text()
    provided = set(re.findall(r"FUNCTION\(\s*\w+,\s*(\w+),", header))
    binaries = b"".join(program(name).read_bytes() for name in NAMES)
    assert len(provided) > 250
    assert {name for name in provided if f"MPI_{name}\0".encode() not in binaries} == set()
