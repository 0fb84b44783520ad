"""make races: the tables of docs/races.md. It fails unless every race is found, shrunk and cleared."""
import json
import shutil
import sys
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from corpus import NAMES, SOURCES, edit, pair
from harness import ROOT, run, weft

BUGGY_SEEDS, FIXED_SEEDS, REPLAYS = 400, 2000, 20
MOST_SEEDS, FEW_SEEDS, MOST_CHOICES = 200, 10, 5
TIMEOUT = 7200


def build(folder: Path) -> None:
    run("cc", "-g", "-D_GNU_SOURCE", "-pthread", f"-I{SOURCES}", f"-I{ROOT}", "race.c", "-o", "race",
        "-Wl,--as-needed", "-lrdmacm", "-libverbs", cwd=folder)


@contextmanager
def built(name: str) -> Iterator[Path]:
    with tempfile.TemporaryDirectory() as scratch:
        shutil.copy(SOURCES / f"{name}.c", Path(scratch) / "race.c")
        build(Path(scratch))
        yield Path(scratch)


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


def measure(name: str, folder: Path) -> set[int]:
    """Prints the program's row, and returns the seeds at which its buggy form fails."""
    failures = weft(folder, "explore", pair(folder, "./race", "buggy"), "--seeds", BUGGY_SEEDS,
                    "--keep-going", status=1, timeout=TIMEOUT).json["runs"]
    seeds = [int(failure["seed"]) for failure in failures]
    gaps = [after - before for before, after in zip([0, *seeds], [*seeds, BUGGY_SEEDS + 1])]
    typical = sum(gap * (gap + 1) / 2 for gap in gaps) / sum(gaps)
    choices = check_finding(folder, failures[0])
    print(f"| `{name}` | {len(seeds) / BUGGY_SEEDS:.0%} | {typical:.1f} | {max(gaps)} | {choices} |", flush=True)
    assert max(gaps) <= MOST_SEEDS and choices <= MOST_CHOICES
    return set(seeds)


def clear(name: str, folder: Path) -> None:
    weft(folder, "explore", pair(folder, "./race", "fixed"), "--seeds", FIXED_SEEDS, timeout=TIMEOUT)
    print(f"The fixed {name} passes {FIXED_SEEDS} seeds.", flush=True)


def compare_tactics(failing: dict[str, set[int]]) -> None:
    """A seed's last digit chooses its tactic."""
    print("| Last digit | Runs that fail | Programs found | Best for |")
    counts = {name: [sum(seed % 10 == digit for seed in seeds) for digit in range(10)]
              for name, seeds in failing.items()}
    for digit in range(10):
        share = sum(row[digit] for row in counts.values()) / (len(counts) * BUGGY_SEEDS / 10)
        best = ", ".join(f"`{name}`" for name, row in counts.items() if row[digit] == max(row))
        print(f"| {digit} | {share:.0%} | {sum(row[digit] > 0 for row in counts.values())} | {best} |")


def fewest_found_soon(failing: dict[str, set[int]]) -> int:
    return min(sum(not seeds.isdisjoint(range(first, first + FEW_SEEDS)) for seeds in failing.values())
               for first in range(1, BUGGY_SEEDS - FEW_SEEDS + 2))


def main(chosen: list[str]) -> None:
    print("| Program | Seeds that fail | Mean seeds to a failure | At worst | Choices |")
    failing = {}
    for name in chosen or NAMES:
        with built(name) as folder:
            failing[name] = measure(name, folder)
    compare_tactics(failing)
    soon = fewest_found_soon(failing)
    print(f"Any {FEW_SEEDS} seeds in a row find at least {soon} of the {len(failing)}.", flush=True)
    assert chosen or 2 * soon >= len(failing)
    for name in failing:
        with built(name) as folder:
            clear(name, folder)


if __name__ == "__main__":
    main(sys.argv[1:])
