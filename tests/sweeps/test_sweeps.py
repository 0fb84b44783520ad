"""Sweeps under GNU parallel, and the commands of the CI files."""
import re

import pytest
import yaml
from harness import ROOT
from sweep import check_equals_one_sweep, documented


def test_gnu_parallel_gives_the_verdicts_and_coverage_of_one_sweep(tmp_path):
    check_equals_one_sweep(tmp_path, documented("GNU parallel"))


@pytest.mark.parametrize("service, variables", [
    ("github", "SHARD=$k"),
    ("gitlab", "CI_NODE_INDEX=$k CI_NODE_TOTAL=4"),
])
def test_the_ci_file_does_too(tmp_path, service, variables):
    text = (ROOT / "docs" / "ci" / f"{service}.yml").read_text()
    assert isinstance(yaml.safe_load(text), dict)
    explore, merge = re.findall(r"weft (?:explore|merge) .*", text)
    check_equals_one_sweep(tmp_path, f"for k in 1 2 3 4; do {variables}; {explore}; done; {merge}", "weft-out/all.json",
                           instrumented=False)
