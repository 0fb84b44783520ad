"""`weft merge`."""
import json
import shutil
import xml.etree.ElementTree as ElementTree

import pytest
from harness import ROOT, WEFT, run, scenario, weft

# Which seeds fail depends on the random losses that each draws.
SOMETIMES = """\
traffic: [fragment: {from: 0, to: 1, count: 20}]
faults: [drop: {from: n0, probability: 1%}]
expect: {counters: {faults.fired: {max: 1}}}
"""
SWEEP = ["--seeds", 22, "--keep-going", "--jobs", 1]


def explore(folder, output, *arguments):
    run(WEFT, "explore", "scenario.yaml", "--json", output, *arguments, cwd=folder, status=None)


@pytest.fixture(scope="module")
def swept(tmp_path_factory):
    folder = tmp_path_factory.mktemp("swept")
    scenario(folder, SOMETIMES)
    explore(folder, "whole.json", *SWEEP)
    for shard in range(1, 5):
        explore(folder, f"shards/{shard}.json", *SWEEP, "--shard", f"{shard}/4")
    return folder


@pytest.fixture
def folder(swept, tmp_path):
    return shutil.copytree(swept, tmp_path / "copy")


def verdicts(results):
    return results["summary"], [(entry["seed"], entry["failure"]["kind"]) for entry in results["runs"]]


def test_four_shards_give_the_verdicts_of_one_sweep(folder):
    whole = json.loads((folder / "whole.json").read_text())
    assert 0 < whole["summary"]["failed"] < whole["summary"]["runs"] == 22
    (folder / "shards" / "trace.json").write_text('{"traceEvents": []}')
    for _ in range(2):
        run(WEFT, "merge", "shards", "--json", "shards/all.json", cwd=folder, status=1)
    merged = json.loads((folder / "shards" / "all.json").read_text())
    assert verdicts(merged) == verdicts(whole)
    assert [(sweep["runs"], sweep["shards"]) for sweep in merged["sweeps"]] == [(22, 1)]


def test_each_cause_is_shown_once_unless_verbose(tmp_path):
    for shard, words in enumerate(["no", "never"]):
        run(WEFT, "explore", "--seeds", 3, "--keep-going", "--json", f"shards/{shard}.json", "-n", 1, "--",
            "sh", "-c", f"echo well; echo {words}; exit 1", cwd=tmp_path, status=1)
    shown = run(WEFT, "merge", "shards", cwd=tmp_path, status=1).stdout
    assert shown.count("FAIL ") == 2 and "6 failed" in shown
    assert run(WEFT, "merge", "shards", "--verbose", cwd=tmp_path, status=1).stdout.count("FAIL ") == 6


def refusal(folder):
    done = weft(folder, "merge", "shards", status=2)
    assert done.json is None
    return done.stderr


def test_a_missing_shard_is_refused(folder):
    (folder / "shards" / "3.json").unlink()
    assert "shard 3/4 of 'scenario' is missing" in refusal(folder)


def test_a_repeated_shard_is_refused(folder):
    explore(folder, "shards/again.json", *SWEEP, "--shard", "2/4")
    assert "shard 2/4 of 'scenario' is repeated" in refusal(folder)
    shutil.copy(folder / "shards" / "1.json", folder / "shards" / "again.json")
    assert "these results are repeated" in refusal(folder)


@pytest.mark.parametrize("difference", [["--first-seed", 2], ["--seeds", 8], ["--coverage"], ["--set", "network.latency=1us"]])
def test_a_mismatched_shard_is_refused(folder, difference):
    explore(folder, "shards/4.json", *SWEEP, "--shard", "4/4", *difference)
    assert "does not match the one in shards/1.json" in refusal(folder)


@pytest.mark.parametrize("old, new, complaint", [
    ('"version": 1', '"version": 2', "version 1, not 2"),
    ('"summary"', '"summery"', "not a result file"),
    ('"passed": ', '"passed": 1', "'summary' is damaged"),
    ('"passed": ', '"passed": -', "'summary' is damaged"),
    ('"runs": [', '"runs": [{"status": "poor"}], "others": [', "'runs' is damaged"),
    ('"shard": 1', '"shard": 5', "'sweeps' is damaged"),
    ('"interrupted": false', '"interrupted": true', "was interrupted"),
    ("\n}", "", "1.json:"),
])
def test_a_damaged_file_is_refused(folder, old, new, complaint):
    path = folder / "shards" / "1.json"
    path.write_text(path.read_text().replace(old, new))
    assert complaint in refusal(folder)


def test_only_all_the_shards_can_show_that_a_known_failure_has_gone(tmp_path):
    scenario(tmp_path, "traffic: [fragment: {from: 0, to: 1}]\nknown_failure: deadlock")
    for shard in (1, 2):
        explore(tmp_path, f"shards/{shard}.json", "--seeds", 4, "--shard", f"{shard}/2")
    assert "remove known_failure" in weft(tmp_path, "merge", "shards", status=1).stdout


def test_a_stored_version_1_file_joins_other_results(tmp_path):
    scenario(tmp_path, "traffic: [fragment: {from: 0, to: 1}]")
    explore(tmp_path, "sweep.json", "--seeds", 3)
    stored = ROOT / "tests/stored/0.1.0/result.json"
    done = weft(tmp_path, "merge", stored, "sweep.json", "--junit", "all.xml", status=1)
    assert done.json["summary"] == {"runs": 6, "passed": 4, "failed": 1, "skipped": 1}
    assert done.json["runs"] == json.loads(stored.read_text())["runs"]
    names = [case.get("name") for case in ElementTree.parse(tmp_path / "all.xml").iter("testcase")]
    assert names == ["a-pass", "b-deadlock", "c-known", "scenario (explored)"]


def test_a_shard_with_bad_input_leaves_nothing_to_merge(tmp_path):
    scenario(tmp_path, SOMETIMES, "a.yaml")
    scenario(tmp_path, "programs: [{run: [./unbuilt]}]", "b.yaml")
    assert weft(tmp_path, "explore", ".", "--seeds", 2, "--shard", "1/2", status=2).json is None


def test_namesakes_in_different_folders_are_different_sweeps(tmp_path):
    for name in "uv":
        (tmp_path / name).mkdir()
        scenario(tmp_path / name, "traffic: [fragment: {from: 0, to: 1}]")
    for shard in 1, 2:
        run(WEFT, "explore", "u", "v", "--seeds", 4, "--shard", f"{shard}/2", "--json", f"shards/{shard}.json", cwd=tmp_path)
    assert [sweep["runs"] for sweep in weft(tmp_path, "merge", "shards").json["sweeps"]] == [4, 4]


@pytest.mark.parametrize("options", [[*SWEEP, "--verify-determinism"], ["--seeds", 22]])
def test_a_shard_that_checked_something_else_is_refused(folder, options):
    explore(folder, "shards/4.json", *options, "--shard", "4/4")
    assert "does not match" in run(WEFT, "merge", "shards", cwd=folder, status=2).stderr


def test_junit_does_not_pass_a_sweep_whose_runs_were_all_skipped(tmp_path):
    scenario(tmp_path, "programs: [{run: ['false']}]\nknown_failure: {kind: exit}")
    for shard in 1, 2:
        explore(tmp_path, f"shards/{shard}.json", "--seeds", 4, "--shard", f"{shard}/2")
    run(WEFT, "merge", "shards", "--junit", "all.xml", cwd=tmp_path)
    assert ElementTree.parse(tmp_path / "all.xml").find(".//testcase/skipped") is not None
