"""Files that each release wrote or read. Every later version must open them, so never edit one."""
import json
import re
import shutil
from pathlib import Path

import pytest
from harness import BUILD, WEFT, run, scenario, weft

RELEASES = sorted(path.parent for path in Path(__file__).parent.glob("*/scenario.yaml"))


@pytest.fixture(params=RELEASES, ids=lambda path: path.name)
def stored(request, tmp_path):
    """A copy of one release's files, away from where they were recorded."""
    return Path(shutil.copytree(request.param, tmp_path / "stored"))


def build_programs(folder):
    run("cc", "-g", "echo.c", "-o", "echo", "-libverbs", cwd=folder)
    run(BUILD / "bin/weftcc", "-g", "race.c", "-o", "race", cwd=folder)


def key_paths(schema, path=""):
    """Every key that a JSON Schema names, as in `network.latency`."""
    for name, inner in schema.items():
        if name in ("properties", "definitions"):
            for key, value in inner.items():
                yield path + key
                yield from key_paths(value, f"{path}{key}.")
        elif isinstance(inner, dict):
            yield from key_paths(inner, path)


def test_every_key_is_still_known(stored):
    known = set(key_paths(json.loads(run(WEFT, "keys", "--schema").stdout)))
    released = set((stored / "keys.txt").read_text().splitlines())
    assert len(released) > 100 and released - known == set()


def test_a_scenario_with_its_platform_and_recording_passes(stored):
    (result,) = weft(stored, "run", "--strict", "scenario.yaml").json["runs"]
    assert result["counters"]["fragment.bytes_delivered"] == 66560


def test_a_profile_applies_and_its_measurements_can_be_fitted_again(stored):
    path = scenario(stored, "traffic: [fragment: {from: 0, to: 1, size: 4MiB, count: 4}]", "bulk.yaml")
    (result,) = weft(stored, "run", path, "--with", "profile.yaml").json["runs"]
    assert 20e9 < result["traffic"][0]["throughput_bps"] < 25e9
    assert "bandwidth: 2" in run(WEFT, "fit", "--link-layer", "roce", "osu.txt", cwd=stored).stdout


def test_a_result_file_keeps_its_runs(stored):
    released = json.loads((stored / "result.json").read_text())
    shutil.move(stored / "result.json", stored / "released.json")
    merged = weft(stored, "merge", "released.json", status=1).json
    assert (merged["summary"], merged["runs"]) == (released["summary"], released["runs"])


def test_shards_merge_with_their_coverage(stored):
    merged = weft(stored, "merge", "shard-1.json", "shard-2.json", status=1).json
    assert merged["summary"] == {"runs": 8, "passed": 4, "failed": 4, "skipped": 0}
    assert " of stuck" in (stored / "weft-out/coverage/protocol.txt").read_text()
    assert "shard 2/2" in weft(stored, "merge", "shard-1.json", status=2).stderr


@pytest.mark.parametrize("name", ["traffic", "verbs", "mpi"])
def test_a_replay_shows_its_failure_or_says_that_it_no_longer_fits(stored, name):
    build_programs(stored)
    recorded = json.loads((stored / f"{name}.replay").read_text())
    done = weft(stored, "replay", f"{name}.replay", status=None)
    (result,) = done.json["runs"]
    # With no choice to fall elsewhere, the failure must come back.
    if done.returncode == 3 and recorded["choices"]:
        assert "no longer fits" in result["error"] and f"weft {recorded['weft']}" in result["error"]
    else:
        assert done.returncode == 1 and result["failure"]["kind"] == recorded["failure"]["kind"]
        assert (result["digest"] != recorded["digest"]) == ("the run is not the same" in str(result.get("notes")))


def test_a_replay_can_be_drawn(stored):
    done = run(WEFT, "view", "traffic.replay", "--html", "page.html", cwd=stored, status=None)
    assert done.returncode == (3 if "shows a different run" in done.stderr else 0)
    assert "deadlock" in (stored / "page.html").read_text()


def test_a_saved_scenario_still_shows_its_race(stored):
    build_programs(stored)
    assert weft(stored, "run", "saved.yaml", status=1).json["runs"][0]["failure"]["kind"] == "deadlock"


def test_traces_keep_their_form(stored):
    """Other programs read traces, so what must last is what they look for."""
    def members(name):
        return {(event["ph"], key) for event in json.loads((stored / name).read_text()) for key in event}

    def event_types(name):
        return set(re.findall(r"^ *[\d.]+ us  .*? (\w+\.\w+)(?: \w+=|$)", (stored / name).read_text(), re.M))

    build_programs(stored)
    for name in "new.json", "new.txt":
        weft(stored, "run", "saved.yaml", "--trace", name, status=1)
    assert members("trace.json") <= members("new.json")
    assert set() < event_types("trace.txt") <= event_types("new.txt")
