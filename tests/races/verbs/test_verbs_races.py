"""Exploration finds the bug in each program here, and clears its fixed form."""
import sys
from pathlib import Path

import pytest

from harness import ROOT, weft

sys.path.append(str(ROOT / "tests" / "hosted"))
from hosted import RACES, THOROUGH, TIMEOUT, only, pair  # noqa: E402

NAMES = sorted(source.stem for source in Path(__file__).parent.glob("*.c"))


@pytest.mark.parametrize("link_layer", ["infiniband", "roce"])
@pytest.mark.parametrize("name", NAMES)
def test_the_fixed_form_passes(tmp_path, name, link_layer):
    seeds = 1000 if THOROUGH else 1 if name == "rare_path" else 5
    path = pair(tmp_path, f"{RACES / name} fixed 7000", device={"link_layer": link_layer})
    weft(tmp_path, "run", "--strict", path)
    done = weft(tmp_path, "explore", "--strict", "--seeds", seeds, path, timeout=TIMEOUT)
    assert done.json["summary"]["passed"] == seeds


@pytest.mark.parametrize("name", NAMES)
def test_the_buggy_form_is_found_and_replayed(tmp_path, name):
    if name == "rare_path" and not THOROUGH:
        pytest.skip("shrinking its long run takes ten seconds; `make test-hosted` does it")
    path = pair(tmp_path, f"{RACES / name} buggy 7000")
    found = only(weft(tmp_path, "explore", "--seeds", 200, "-j1", path, status=1, timeout=TIMEOUT))
    replayed = only(weft(tmp_path, "replay", found["failure"]["replay"], status=1))
    assert replayed["digest"] == found["digest"]
