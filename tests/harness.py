"""Where the build under test is, and how to run its commands."""
import json
import os
import signal
import subprocess
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
BUILD = Path(os.environ.get("WEFT_BUILD", ROOT / "build"))
LIBRARY = ROOT / "scenarios" / "library"
WEFT = BUILD / "bin" / "weft"
INSTRUMENTED = any(BUILD.glob("obj/core/base/*.gcno"))


def run(*command, status=0, timeout=120, **options):
    """Runs a command and checks its exit status, unless `status` is None."""
    if "input" not in options:
        options.setdefault("stdin", subprocess.DEVNULL)
    done = subprocess.run([str(word) for word in command], capture_output=True, text=True,
                          errors="replace", timeout=timeout, **options)
    assert status is None or done.returncode == status, (
        f"exit status {done.returncode}, not {status}\n{done.stdout[-4000:]}\n{done.stderr[-4000:]}")
    return done


def weft(folder, command, *arguments, **options):
    """Runs `weft COMMAND` in `folder`. The result's `json` is what --json wrote, or None."""
    path = Path(folder) / "result.json"
    path.unlink(missing_ok=True)
    done = run(WEFT, command, "--json", path, *arguments, cwd=folder, **options)
    done.json = json.loads(path.read_text()) if path.exists() else None
    return done


def heed_interrupts():
    """A `preexec_fn`. Tests that a shell started in the background inherit an ignored SIGINT."""
    signal.signal(signal.SIGINT, signal.SIG_DFL)


def scenario(folder, text, name="scenario.yaml"):
    path = Path(folder) / name
    path.write_text(text)
    return path
