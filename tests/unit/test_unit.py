"""Runs each CUnit test in a process of its own, because SimGrid loads one platform per process."""
import pytest

from harness import BUILD, ROOT, run

UNIT = BUILD / "tests" / "unit"


@pytest.mark.parametrize("name", run(UNIT, "--list").stdout.split())
def test_unit(name):
    run(UNIT, name, cwd=ROOT)
