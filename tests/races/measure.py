"""make races: the table of docs/races.md. It fails unless every race is found, shrunk and cleared."""
import json
import shutil
import sys
import tempfile
from collections import Counter
from pathlib import Path

from corpus import NAMES, SOURCES, edit, pair
from harness import ROOT, run, weft

BUGGY_SEEDS, FIXED_SEEDS, REPLAYS = 400, 2000, 20
LONG = {"timeout": 7200}


def build(folder: Path) -> None:
    run("cc", "-g", "-D_GNU_SOURCE", "-pthread", f"-I{SOURCES}", f"-I{ROOT}", "race.c", "-o", "race",
        "-Wl,--as-needed", "-lrdmacm", "-libverbs", cwd=folder)


def check_finding(folder: Path, found: dict) -> int:
    """Returns how many choices it was shrunk to."""
    replay = folder / found["failure"]["replay"]
    elsewhere = folder / "elsewhere"
    elsewhere.mkdir()
    for _ in range(REPLAYS):
        assert weft(elsewhere, "replay", replay, status=1).json["runs"][0]["digest"] == found["digest"]
    weft(elsewhere, "replay", replay, "--save-scenario", "saved.yaml", status=1)
    edit(folder / "race.c")
    build(folder)
    weft(elsewhere, "run", "saved.yaml", status=1)
    saved = elsewhere / "saved.yaml"
    saved.write_text(saved.read_text().replace("- buggy", "- fixed"))
    weft(elsewhere, "run", saved)
    return len(json.loads(replay.read_text())["choices"])


def measure(name: str, folder: Path) -> None:
    shutil.copy(SOURCES / f"{name}.c", folder / "race.c")
    build(folder)
    failures = weft(folder, "explore", pair(folder, "./race", "buggy"), "--seeds", BUGGY_SEEDS,
                    "--keep-going", status=1, **LONG).json["runs"]
    weft(folder, "explore", pair(folder, "./race", "fixed"), "--seeds", FIXED_SEEDS, **LONG)
    seeds = [int(failure["seed"]) for failure in failures]
    gaps = [after - before for before, after in zip([0, *seeds], [*seeds, BUGGY_SEEDS + 1])]
    typical = sum(gap * (gap + 1) / 2 for gap in gaps) / sum(gaps)
    choices = check_finding(folder, failures[0])
    turns = " ".join(str(turn) for turn, _ in Counter(seed % 10 for seed in seeds).most_common(3))
    print(f"| `{name}` | {100 * len(seeds) / BUGGY_SEEDS:.0f}% | {typical:.1f} | {max(gaps)} | {choices} | {turns} |",
          flush=True)
    assert max(gaps) <= 200 and choices <= 5


if __name__ == "__main__":
    print("| Program | Seeds that fail | Mean seeds to a failure | At worst | Choices | Best last digits |")
    for program in sys.argv[1:] or NAMES:
        with tempfile.TemporaryDirectory() as scratch:
            measure(program, Path(scratch))
