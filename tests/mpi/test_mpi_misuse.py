"""Each wrong program is reported, with its rank and source line."""
import re

import pytest
from harness import BUILD, ROOT, weft

PROGRAM = BUILD / "tests" / "mpi" / "programs" / "misuse"
DEADLOCKS = {"both_receive", "wait_against_collective", "polls_for_ever"}


def cases():
    source = (ROOT / "tests" / "mpi" / "programs" / "misuse.c").read_text()
    for number, line in enumerate(source.splitlines(), 1):
        if match := re.match(r"CASE\((\w+)\)", line):
            name = match[1]
        if match := re.search(r"/\* (fails|note): (.*) \*/", line):
            yield pytest.param(name, number, match[1] == "fails", match[2], id=name)


@pytest.mark.parametrize("name, line, fails, pattern", cases())
def test_is_reported(tmp_path, name, line, fails, pattern):
    done = weft(tmp_path, "run", "-n", 2, "--", PROGRAM, name, status=int(fails))
    report = done.stderr
    if fails:
        failure = done.json["runs"][0]["failure"]
        report = failure["message"]
        assert failure["kind"] == ("deadlock" if name in DEADLOCKS else "misuse")
        assert re.search(r"rank [01]", report)
    assert re.search(pattern, report) and f"misuse.c:{line})" in report, report
