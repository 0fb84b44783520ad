"""Each wrong program is reported, with its rank and source line."""
import json
import re

import pytest
from harness import BUILD, ROOT, scenario, weft

PROGRAM = BUILD / "tests" / "mpi" / "programs" / "misuse"
DEADLOCKS = {"both_receive", "wait_against_collective", "polls_for_ever", "waits_for_many", "waits_for_itself"}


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


def invalid_cases():
    for source in sorted((ROOT / "tests" / "mpi" / "programs").glob("invalid_*.c")):
        for name in re.findall(r"^CASE\((\w+)\)", source.read_text(), re.MULTILINE):
            yield pytest.param(PROGRAM.with_name(source.stem), name, id=name)


@pytest.mark.parametrize("program, name", invalid_cases())
def test_invalid_arguments_return_their_class_and_leak_nothing(tmp_path, program, name):
    assert "without freeing" not in weft(tmp_path, "run", "-n", 4, "--", program, name).stderr


def test_every_omitted_function_names_itself(tmp_path):
    header = (ROOT / "core" / "mpi" / "include" / "mpi-omitted.h").read_text()
    names = re.findall(r"^WEFT_MPI_OMITTED\(\s*(\w+),", header, re.MULTILINE)
    for name in names:
        program = {"run": [str(PROGRAM), "unsupported", f"MPI_{name}"], "ranks": 1}
        scenario(tmp_path, json.dumps({"programs": [program]}), f"{name}.yaml")
    runs = weft(tmp_path, "run", ".", status=1).json["runs"]
    assert len(runs) == len(names) > 100
    for run in runs:
        assert re.search(rf"MPI_{run['scenario']} .*not supported", run["failure"]["message"])
