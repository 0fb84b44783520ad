import shutil

import transcript
from harness import ROOT


def test_the_tutorial_goes_as_written(tmp_path):
    shutil.copytree(ROOT / "docs" / "tutorial", tmp_path, dirs_exist_ok=True)
    assert transcript.follow(ROOT / "docs" / "tutorial.md", tmp_path) == 14
