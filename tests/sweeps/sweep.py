"""Runs the documented ways of sharding a sweep, and compares each with one whole sweep."""
import json
import os
from pathlib import Path

from harness import BUILD, ROOT, WEFT, run, scenario

# Which message comes first depends on the seed, and so do the lines that run and the verdict.
PROGRAM = """
#include <mpi.h>
#include <stdlib.h>
int main(int argc, char **argv)
{
    int rank;
    MPI_Status status;
    MPI_Init(&argc, &argv);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    if (rank > 0)
        MPI_Send(NULL, 0, MPI_INT, 0, 0, MPI_COMM_WORLD);
    for (int i = 0; rank == 0 && i < 3; i++) {
        MPI_Recv(NULL, 0, MPI_INT, MPI_ANY_SOURCE, 0, MPI_COMM_WORLD, &status);
        if (i == 0 && status.MPI_SOURCE == 2)
            abort();
    }
    return MPI_Finalize();
}
"""
SMALLER = "--seeds 22 --coverage"


def documented(heading):
    """The shell commands under that heading of the manual."""
    return (ROOT / "docs" / "ci.md").read_text().split(f"### {heading}\n")[1].split("```sh\n")[1].split("```")[0]


def prepare(folder, instrumented):
    (folder / "scenarios").mkdir()
    (folder / "app.c").write_text(PROGRAM)
    run(BUILD / "bin" / "weftcc", *["--coverage"] * instrumented, "app.c", "-o", "app", cwd=folder)
    scenario(folder / "scenarios", "nodes: 4\nprograms: [{run: [../app], ranks: 4}]")


def outcome(path):
    results = json.loads(Path(path).read_text())
    return results["summary"], [(entry["seed"], entry["failure"]["kind"]) for entry in results["runs"]], results["coverage"]


def check_equals_one_sweep(folder, script, merged="all.json", wrapper=(), instrumented=True):
    """`script` shards a sweep of 1,000 seeds and merges it; it is given fewer, and coverage."""
    prepare(folder, instrumented)
    run(WEFT, "explore", "scenarios", *SMALLER.split(), "--keep-going", "--jobs", 3, "--json", "whole.json", cwd=folder, status=1)
    environment = dict(os.environ, PATH=f"{BUILD / 'bin'}:{os.environ['PATH']}", HOME=str(folder))
    done = run(*wrapper, "sh", "-c", script.replace("--seeds 1000", SMALLER), cwd=folder, env=environment, status=1,
               timeout=300)
    assert (folder / merged).exists(), done.stdout + done.stderr
    whole = outcome(folder / "whole.json")
    assert 0 < whole[0]["failed"] < whole[0]["runs"] == 22
    assert not instrumented or "\nDA:8,88\n" in whole[2]["lcov"], "each of 4 ranks started at each of 22 seeds"
    assert outcome(folder / merged) == whole
