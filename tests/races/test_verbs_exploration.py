"""Each buggy verbs program is found, shrunk, replayed and kept as a scenario. `make races` goes further."""
import json
import re
import shutil

import pytest

from corpus import BUILT, LONG, NAMES, SOURCES, edit, pair
from harness import run, weft


@pytest.mark.parametrize("link_layer", ["infiniband", "roce"])
@pytest.mark.parametrize("name", NAMES)
def test_the_fixed_form_passes(tmp_path, name, link_layer):
    seeds = 1 if name in LONG else 5
    path = pair(tmp_path, BUILT / name, "fixed", link_layer)
    done = weft(tmp_path, "explore", "--strict", "--first-seed", 0, "--seeds", seeds + 1, path)
    assert done.json["summary"]["passed"] == seeds + 1


@pytest.mark.parametrize("name", NAMES)
def test_a_race_is_found_shrunk_and_replayed(tmp_path, name):
    path = pair(tmp_path, BUILT / name, "buggy")
    (found,) = weft(tmp_path, "explore", path, "--seeds", 200, "--first-seed", 5000, status=1).json["runs"]
    replay = tmp_path / found["failure"]["replay"]
    assert 1 <= len(json.loads(replay.read_text())["choices"]) <= 5
    elsewhere = tmp_path / "elsewhere"
    elsewhere.mkdir()
    (again,) = weft(elsewhere, "replay", replay, "--save-scenario", "saved.yaml", status=1).json["runs"]
    assert again["digest"] == found["digest"]


def test_a_story_names_the_request_that_was_delayed_and_the_programs_own_lines(tmp_path):
    path = pair(tmp_path, BUILT / "overtaking_notice", "buggy")
    (found,) = weft(tmp_path, "explore", path, "--first-seed", 2, status=1).json["runs"]
    assert re.search(r"for the request from ibv_post_send \(pair.h:.*overtaking_notice.c:", found["failure"]["message"])


def test_a_saved_scenario_outlasts_an_edit_and_a_rebuild(tmp_path):
    source = shutil.copy(SOURCES / "late_repost.c", tmp_path)
    compile_it = ["cc", "-g", f"-I{SOURCES}", f"-I{SOURCES.parents[2]}", source, "-o", "race", "-libverbs"]
    run(*compile_it, cwd=tmp_path)
    (found,) = weft(tmp_path, "explore", pair(tmp_path, "./race", "buggy"), status=1).json["runs"]
    weft(tmp_path, "replay", found["failure"]["replay"], "--save-scenario", "tests/saved.yaml", status=1)

    edit(tmp_path / "late_repost.c")
    run(*compile_it, "-O1", "-fno-optimize-sibling-calls", cwd=tmp_path)
    saved = tmp_path / "tests" / "saved.yaml"
    assert "RNR" in weft(tmp_path, "run", saved, status=1).stdout
    saved.write_text(saved.read_text().replace("- buggy", "- fixed"))
    weft(tmp_path, "run", saved)
