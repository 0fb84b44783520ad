"""`make mutants` is too slow for every change, so this checks that its patches have not rotted."""
import pytest

from harness import ROOT
from mutants import apply, identifier, patches


@pytest.mark.parametrize("patch", patches(), ids=identifier)
def test_patch_applies(patch):
    apply(patch, ROOT, "--dry-run")


def test_each_defect_is_documented():
    page = (ROOT / "docs" / "mutants.md").read_text()
    assert len(patches()) >= 24
    assert [patch.name for patch in patches() if f"| {identifier(patch)} |" not in page] == []
