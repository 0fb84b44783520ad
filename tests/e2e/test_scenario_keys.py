"""Keys that would mislead are refused, and the reference shows only defaults that users can write."""
import re

import pytest

from harness import WEFT, run, scenario, weft

TRAFFIC = "traffic: [fragment: {name: a, from: 0, to: 1}]\n"


@pytest.mark.parametrize("expect", ["digest: '0000000000000000'", "traffic: {a: {latency_p50: {max: 1ns}}}"])
def test_what_holds_only_at_seed_zero_is_refused_with_another_seed(tmp_path, expect):
    text = TRAFFIC + f"expect: {{{expect}}}\n"
    stderr = weft(tmp_path, "run", scenario(tmp_path, text + "seed: 5"), status=2).stderr
    assert "scenario.yaml:2:" in stderr and "seed 0 only" in stderr and "seeds: N" in stderr
    for seeds in "seed: 0", "seeds: 5":
        weft(tmp_path, "run", scenario(tmp_path, text + seeds), status=1)


@pytest.mark.parametrize("time, status", [("10:00:00.001", 2), ("2025-01-01T10:00:00Z", 2), ("1735725600.001", 0)])
def test_recorded_times_are_numbers(tmp_path, time, status):
    scenario(tmp_path, f"time_s,from,to,size\n{time},0,1,10\n", "trace.csv")
    done = weft(tmp_path, "run", scenario(tmp_path, "traffic: [fragment: {csv: trace.csv}]"), status=status)
    assert ("since an epoch" in done.stderr) == (status == 2)


def test_the_mark_of_an_unset_key_is_not_shown_as_its_default():
    marks = r"(8388608TiB|-?9223372036854775808|4294967295|65535)"
    page = run(WEFT, "keys").stdout
    assert not re.search(rf"\| `{marks}` \|", page)
    assert re.search(r"\| `got_tag` \|[^|]*\| none \|", page)
    assert not re.search(rf'"default": *"{marks}"', run(WEFT, "keys", "--schema").stdout)
