"""Plants each defect of patches/ in a scratch copy, and asks the scenario library to find it."""
import argparse
import json
import subprocess
import sys
import tempfile
from pathlib import Path

HERE = Path(__file__).resolve().parent
ROOT = HERE.parent.parent
SOURCES = ["Makefile", "core", "transports", "sim", "scenarios", "tests", "coverage"]
BUILT = ["flags", "obj", "bin", "lib", "libexec", "include"]
SEEDS = 20


def identifier(patch: Path) -> str:
    return patch.stem.split("-")[0]


def patches() -> list[Path]:
    return sorted((HERE / "patches").glob("*.patch"),
                  key=lambda patch: (patch.name[0], int(identifier(patch)[1:])))


def apply(patch: Path, folder: Path, *options: str) -> None:
    subprocess.run(["patch", "-p1", "--silent", "--force", "--fuzz=0", "--no-backup-if-mismatch",
                    "--input", patch, *options], cwd=folder, check=True)


def copy(names: list[str], source: Path, target: Path) -> None:
    """Keeps modification times, so that make reuses the objects."""
    target.mkdir(exist_ok=True)
    subprocess.run(["cp", "-a", *(source / name for name in names if (source / name).exists()),
                    target], check=True)


def build(scratch: Path) -> None:
    subprocess.run(["make", "--silent", "BUILD=build", "TUNED=no", "build/libexec/weft/weft-sim"], cwd=scratch,
                   check=True, stdout=subprocess.DEVNULL, close_fds=False)


def failures(scratch: Path, *command: str) -> list[dict]:
    """The runs that failed. A run that weft could not do proves nothing, and is an error."""
    result = scratch / "result.json"
    result.unlink(missing_ok=True)
    done = subprocess.run(["build/bin/weft", *command, "scenarios/library", "--json", result],
                          cwd=scratch, stdin=subprocess.DEVNULL, capture_output=True, text=True,
                          errors="replace")
    if done.returncode not in (0, 1):
        sys.exit(f"weft {command[0]} exited with status {done.returncode}:\n{done.stderr[-2000:]}")
    return [run for run in json.loads(result.read_text())["runs"] if run["status"] == "fail"]


def hunt(scratch: Path) -> list[dict]:
    return failures(scratch, "run") or failures(scratch, "explore", "--seeds", str(SEEDS))


def describe(runs: list[dict]) -> str:
    """Prefers a failure of behaviour to an unmet expectation, which may be only a probe's count."""
    run = min(runs, key=lambda run: (run["failure"]["kind"] == "expectation",
                                     "probe" in run["failure"]["message"]))
    others = f", and {len(runs) - 1} more" if len(runs) > 1 else ""
    return f"{run['failure']['kind']} in {run['scenario']} at seed {run['seed']}{others}"


def try_mutant(patch: Path, scratch: Path) -> bool:
    apply(patch, scratch)
    build(scratch)
    runs = hunt(scratch)
    apply(patch, scratch, "--reverse")
    print(f"{patch.stem:32} {describe(runs) if runs else 'SURVIVED'}", flush=True)
    return bool(runs)


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--build", type=Path, default=ROOT / "build")
    parser.add_argument("only", nargs="*", metavar="ID", help="plant only these, such as I1")
    arguments = parser.parse_args()
    unknown = set(arguments.only) - {identifier(patch) for patch in patches()}
    if unknown:
        parser.error(f"no such defect: {', '.join(sorted(unknown))}")
    chosen = [patch for patch in patches() if identifier(patch) in arguments.only] or patches()

    with tempfile.TemporaryDirectory(prefix="weft-mutants-") as folder:
        scratch = Path(folder)
        copy(SOURCES, ROOT, scratch)
        copy(BUILT, arguments.build, scratch / "build")
        build(scratch)
        runs = hunt(scratch)
        if runs:
            sys.exit(f"the library fails with no defect planted: {describe(runs)}")
        caught = sum(try_mutant(patch, scratch) for patch in chosen)
    print(f"{caught} of {len(chosen)} planted defects caught")
    return int(caught < len(chosen))


if __name__ == "__main__":
    sys.exit(main())
