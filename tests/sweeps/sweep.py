"""Runs the documented ways of sharding a sweep, and compares each with one whole sweep."""
import json
import os
from pathlib import Path

from harness import BUILD, INSTRUMENTED, ROOT, WEFT, run, scenario

# Which seeds fail depends on the random losses that each draws.
SOMETIMES = """\
traffic: [fragment: {from: 0, to: 1, count: 20}]
faults: [drop: {from: n0, probability: 1%}]
expect: {counters: {faults.fired: {max: 1}}}
"""
SMALLER = "--seeds 22 --coverage"


def documented(heading):
    """The shell commands under that heading of the manual."""
    return (ROOT / "docs" / "ci.md").read_text().split(f"### {heading}\n")[1].split("```sh\n")[1].split("```")[0]


def prepare(folder):
    (folder / "scenarios").mkdir()
    scenario(folder / "scenarios", SOMETIMES)


def outcome(path):
    results = json.loads(Path(path).read_text())
    if INSTRUMENTED:
        # The only lines are then weft's own, which a shard does run differently.
        del results["coverage"]["lcov"]
    return results["summary"], [(entry["seed"], entry["failure"]["kind"]) for entry in results["runs"]], results["coverage"]


def check_equals_one_sweep(folder, script, merged="all.json", wrapper=()):
    """`script` shards a sweep of 1,000 seeds and merges it; it is given fewer, and coverage."""
    prepare(folder)
    run(WEFT, "explore", "scenarios", *SMALLER.split(), "--keep-going", "--json", "whole.json", cwd=folder, status=1)
    environment = dict(os.environ, PATH=f"{BUILD / 'bin'}:{os.environ['PATH']}", HOME=str(folder))
    done = run(*wrapper, "sh", "-c", script.replace("--seeds 1000", SMALLER), cwd=folder, env=environment, status=1,
               timeout=300)
    assert (folder / merged).exists(), done.stdout + done.stderr
    whole = outcome(folder / "whole.json")
    assert 0 < whole[0]["failed"] < whole[0]["runs"] == 22
    assert outcome(folder / merged) == whole
