"""--coverage on users' programs, and the script behind make coverage."""
import os
import re
import shutil
import sys

import pytest

from harness import BUILD, ROOT, WEFT, run, scenario, weft

VERBS = """
#include <infiniband/verbs.h>
#include <signal.h>
#include <time.h>
#include <unistd.h>
int main(int argc, char **argv)
{
    struct timespec before, after;
    clock_gettime(CLOCK_MONOTONIC, &before);
    struct ibv_device **devices = ibv_get_device_list(NULL); /* start */
    for (int i = 0; i < 5; i++)
        ibv_close_device(ibv_open_device(devices[0]));
    clock_gettime(CLOCK_MONOTONIC, &after);
    if ((after.tv_sec - before.tv_sec) * 1000000000 + after.tv_nsec - before.tv_nsec > 500000)
        sync(); /* handler */
    if (argc > 1 && argv[1][0] == 'c')
        raise(SIGSEGV);
    if (argc > 1)
        pause();
    return 0;
}
"""

MPI = """
#include <mpi.h>
#include <signal.h>
#include <unistd.h>
int main(int argc, char **argv)
{
    int rank;
    MPI_Status status;
    MPI_Init(&argc, &argv); /* start */
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    if (rank == 0) {
        usleep(100);
        MPI_Probe(MPI_ANY_SOURCE, 0, MPI_COMM_WORLD, &status);
        if (status.MPI_SOURCE != 1)
            getpid(); /* handler */
        MPI_Recv(NULL, 0, MPI_INT, 1, 0, MPI_COMM_WORLD, &status);
        MPI_Recv(NULL, 0, MPI_INT, 2, 0, MPI_COMM_WORLD, &status);
    } else {
        usleep(20 * rank);
        MPI_Send(NULL, 0, MPI_INT, 0, 0, MPI_COMM_WORLD);
    }
    if (rank == 0 && argc > 1 && argv[1][0] == 'c')
        raise(SIGSEGV);
    if (argc > 1)
        MPI_Recv(NULL, 0, MPI_INT, 1, 9, MPI_COMM_WORLD, &status);
    MPI_Finalize();
    return 0;
}
"""


@pytest.fixture(scope="module", params=["verbs", "mpi"])
def program(request, tmp_path_factory):
    folder = tmp_path_factory.mktemp("built here")
    (folder / "app.c").write_text(VERBS if request.param == "verbs" else MPI)
    compiler = ["gcc"] if request.param == "verbs" else [BUILD / "bin" / "weftcc"]
    run(*compiler, "--coverage", "app.c", "-o", "app", *["-libverbs"] * (request.param == "verbs"), cwd=folder)
    return folder / "app"


def hits(done, program, mark):
    source = program.with_suffix(".c")
    line = next(i for i, text in enumerate(source.read_text().splitlines(), 1) if f"/* {mark} */" in text)
    record = done.json["coverage"]["lcov"].split(f"SF:{source}\n")[1]
    return int(re.search(rf"^DA:{line},(\d+)", record, re.M)[1])


def test_explore_reaches_a_branch_that_run_does_not(tmp_path, program):
    ran = weft(tmp_path, "run", "--coverage", "-n", 3, "--", program)
    assert (hits(ran, program, "start"), hits(ran, program, "handler")) == (3, 0)
    explored = weft(tmp_path, "explore", "--coverage", "--seeds", 20, "-j2", "-n", 3, "--", program)
    assert hits(explored, program, "start") == 60
    assert hits(explored, program, "handler") > 0
    for folder in ("coverage", "coverage-2"):
        assert "BRDA:" in (tmp_path / "weft-out" / folder / "lcov.info").read_text()
        assert (tmp_path / "weft-out" / folder / "html" / "index.html").exists()
    assert not list(program.parent.glob("*.gcda"))


@pytest.mark.parametrize("ending", ["crash", "deadlock"])
def test_a_run_that_ends_badly_still_counts(tmp_path, program, ending):
    done = weft(tmp_path, "run", "--coverage", "-n", 3, "--", program, ending, status=1)
    assert done.json["runs"][0]["failure"]["kind"] == ending
    assert hits(done, program, "start") == 3


@pytest.mark.parametrize("program", ["verbs"], indirect=True)
def test_what_keeps_lines_from_being_reported_is_named(tmp_path, program):
    def complaint(status, *options, **variables):
        return weft(tmp_path, "run", "--coverage", *options, "-n", 1, "--", program, status=status,
                    env=dict(os.environ, **variables)).stderr

    assert "install the package lcov" in complaint(3, PATH=str(tmp_path))
    assert "set TMPDIR" in complaint(3, TMPDIR=str(tmp_path / "missing"))
    assert "cannot make /dev/null/coverage" in complaint(3, "--out", "/dev/null")
    (notes,) = program.parent.glob("*.gcno")
    notes.rename(tmp_path / "notes")
    try:
        assert f"coverage leaves out {notes}" in complaint(0)
    finally:
        (tmp_path / "notes").rename(notes)


def test_shards_from_other_machines_are_summed_in_this_checkout(tmp_path):
    """Each was built in a folder that is gone, from a library, a C++ source and a generated one."""
    here = tmp_path / "here"
    (here / "my lib").mkdir(parents=True)
    (here / "my lib" / "twice.c").write_text("int twice(int x) { return 2 * x; }\n")
    (here / "main.cpp").write_text('#include <string>\nextern "C" int twice(int);\nint made();\n'
                                   'int main() { return twice(made()) + std::string().size(); }\n')
    for shard in (1, 2):
        there = shutil.copytree(here, tmp_path / f"runner {shard}")
        (there / "made.cpp").write_text("int made() { return 0; }\n")
        run("sh", "-c", "gcc --coverage -shared -fPIC 'my lib/twice.c' -o twice.so && "
                        "g++ --coverage main.cpp made.cpp ./twice.so -o app", cwd=there)
        run(WEFT, "explore", "--coverage", "--seeds", 5, "--shard", f"{shard}/2", "--json", tmp_path / f"{shard}.json",
            "-n", 1, "--", "./app", cwd=there)
        shutil.rmtree(there)
    weft(here, "merge", "../1.json", "../2.json")
    report = here / "weft-out" / "coverage"
    assert re.findall(r"^SF:(.*?)$.*?^DA:\d+,(\d+).*?^LH:1$", (report / "lcov.info").read_text(), re.M | re.S) == [
        (f"{here}/main.cpp", "5"), (f"{here}/my lib/twice.c", "5"),
        (f"{tmp_path}/runner 1/made.cpp", "3"), (f"{tmp_path}/runner 2/made.cpp", "2")]
    assert list(report.rglob("twice.c.gcov.html"))


def test_protocol_coverage_says_who_was_first_and_what_was_never_reached(tmp_path):
    scenario(tmp_path, "traffic: [fragment: {from: 0, to: 1, size: 8B}]", "a.yaml")
    scenario(tmp_path, "traffic: [fragment: {from: 0, to: 1, size: 1MiB}]\n"
                       "faults: [drop: {probability: 0.05}]", "b.yaml")
    done = weft(tmp_path, "explore", ".", "--coverage", "--first-seed", 4, "--seeds", 3)
    report = (tmp_path / "weft-out" / "coverage" / "protocol.txt").read_text()
    for name, first in (("send", "seed 4 of a"), ("rdma_write", "seed 4 of b"), ("drop", "seed 4 of b"),
                        ("RTR to RTS", "seed 4 of a"), ("RTS to SQD", "never"), ("crash", "never"),
                        ("rem_access_err", "never"), ("fabric.lost_in_flight", "never")):
        assert re.search(rf"^  {name} +{first}$", report, re.M), name
    assert re.search(r"^  4 to 7: \d+$", report, re.M)
    assert "compile and link with gcc's --coverage" in done.stdout


def judge(folder, now, *options, status=0):
    (folder / "now.info").write_text(f"SF:{folder}/core/a.c\n{now}end_of_record\n")
    script = [sys.executable, ROOT / "coverage" / "report.py"]
    run(*script, "join", "now.info", "now.info", "lcov.info", cwd=folder)
    return run(*script, "judge", "lcov.info", *options, cwd=folder, status=status).stdout


def test_weft_s_own_report_follows_moved_lines_and_holds_floors(tmp_path):
    source = tmp_path / "core" / "a.c"
    source.parent.mkdir()
    source.write_text('one();\ntwo();\nWEFT_PROBE("rare");\n')
    assert "probes never fired: rare" in judge(tmp_path, "DA:1,1\nDA:2,1\nDA:3,0\n")
    (tmp_path / "lcov.info").rename(tmp_path / "base.info")

    source.write_text('WEFT_ASSERT(x);\none();\ntwo();\nWEFT_PROBE("rare");\n')
    now = "BRDA:1,0,0,-\nBRDA:2,0,0,1\nDA:1,0\nDA:2,1\nDA:3,0\nDA:4,1\n"
    assert judge(tmp_path, now, "--base", "base.info").splitlines()[:5] == [
        "gained: core/a.c: 4", "lost: core/a.c: 3", "new, not run: core/a.c: 1",
        "folder         lines  branches", "core           50.0%    100.0%"]
    for floor, status in ((50, 0), (51, 1)):
        (tmp_path / "floors").write_text(f"core {floor} 100\n")
        judge(tmp_path, now, "--floors", "floors", status=status)
