"""The manual's links lead somewhere, and the commands that it shows exist and work."""
import os
import re
import shutil

import pytest
from harness import BUILD, ROOT, WEFT, run

PAGES = sorted([ROOT / "README.md", *ROOT.glob("docs/**/*.md")])

# It passes on the calm schedule, and fails when rank 1 is slow.
APP = """#include <mpi.h>
int main(int count, char **words)
{
    int rank, first = 1, other;
    MPI_Init(&count, &words);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Barrier(MPI_COMM_WORLD);
    for (int i = 0; i < 20 && rank >= 2; i++) {
        MPI_Sendrecv(&rank, 1, MPI_INT, 5 - rank, 1, &other, 1, MPI_INT, 5 - rank, 1, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
    }
    if (rank == 0) {
        MPI_Recv(&first, 1, MPI_INT, MPI_ANY_SOURCE, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
        MPI_Recv(&other, 1, MPI_INT, MPI_ANY_SOURCE, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
    } else if (rank <= 2) {
        MPI_Send(&rank, 1, MPI_INT, 0, 0, MPI_COMM_WORLD);
    }
    if (first != 1) {
        __builtin_trap();
    }
    return MPI_Finalize();
}
"""


def links(page):
    return [(page.parent / target).resolve() for target in re.findall(r"\]\((?!\w+:)([^)#]+)", page.read_text())]


def commands(page, block):
    return re.findall(r"^```sh\n(.*?)^```", (ROOT / page).read_text(), re.S | re.M)[block].splitlines()


def type_in(folder, line, status=0):
    environment = dict(os.environ, PATH=f"{BUILD / 'bin'}:{os.environ['PATH']}")
    return run("sh", "-c", f"exec 2>&1; {line}", cwd=folder, env=environment, status=status).stdout


def test_every_link_leads_to_a_file_and_every_page_is_linked():
    targets = {target for page in PAGES for target in links(page)}
    assert [target for target in targets if not target.exists()] == []
    assert set(PAGES) - targets == {ROOT / "README.md"}


def test_every_make_target_exists():
    makefiles = "".join(path.read_text() for path in [ROOT / "Makefile", *ROOT.glob("[!b]*/**/module.mk")])
    named = {target for page in PAGES for target in re.findall(r"(?:`|^)make ([a-z-]+)[ `\n]", page.read_text(), re.M)}
    assert "demo" in named and named <= set(re.findall(r"^([a-z-]+):", makefiles, re.M))


@pytest.mark.parametrize("command", ["run", "explore", "replay", "view", "merge", "fit"])
def test_every_option_that_is_shown_exists(command):
    known = set(re.findall(r"--[a-z-]+", run(WEFT, command, "--help").stdout))
    uses = [use for page in PAGES for use in re.findall(rf"weft {command} ([^`\n]*)", page.read_text())]
    assert uses and {option for use in uses for option in re.findall(r"--[a-z-]+", use.split(" -- ")[0])} <= known


def test_the_readme_goes_as_written(tmp_path):
    shutil.copy(shutil.which("ibv_devinfo"), tmp_path / "your-verbs-test")
    (tmp_path / "app.c").write_text(APP)
    verbs, mpi, explore, replay = commands("README.md", 1)
    assert "PASS" in type_in(tmp_path, verbs) and "PASS" in type_in(tmp_path, mpi)
    assert "protocol coverage" in type_in(tmp_path, explore, status=1)
    assert "app.c:18" in type_in(tmp_path, replay.replace("app-17", "app-*"), status=1)


def test_the_examples_of_overriding_work(tmp_path):
    run(WEFT, "init", tmp_path)
    shutil.copy(tmp_path / "scenarios/first.yaml", tmp_path)
    for line in commands("docs/scenarios.md", 0):
        assert "PASS" in type_in(tmp_path, line)
