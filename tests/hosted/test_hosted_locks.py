"""File locks, held inside the run and outside it."""
import fcntl
import threading
import time

import pytest

from harness import weft
from hosted import only, programs

BUSY = 7
KINDS = pytest.mark.parametrize("kind", ["flock", "lockf"])


def locker(kind, path, flags="LOCK_EX", then="pass", **keys):
    text = (f"import fcntl, sys, time\nfile = open({str(path)!r}, 'w')\nopen({str(path)!r} + '.opened', 'w')\n"
            f"try: fcntl.{kind}(file, {' | '.join('fcntl.' + flag for flag in flags.split())})\n"
            f"except OSError: sys.exit({BUSY})\n{then}")
    return {"run": ["/usr/bin/python3", "-S", "-c", text], **keys}


@KINDS
def test_waiting_for_a_lock_held_outside_takes_no_simulated_time(tmp_path, kind):
    path = programs(tmp_path, locker(kind, tmp_path / "lock"))
    free = only(weft(tmp_path, "run", path))
    opened = tmp_path / "lock.opened"
    opened.unlink()
    with open(tmp_path / "lock", "w") as file:
        getattr(fcntl, kind)(file, fcntl.LOCK_EX)

        def release():
            while not opened.exists():
                time.sleep(0.01)
            time.sleep(0.2)
            getattr(fcntl, kind)(file, fcntl.LOCK_UN)

        threading.Thread(target=release, daemon=True).start()
        contended = only(weft(tmp_path, "run", path))
    assert contended["exact"] and contended["digest"] == free["digest"]


@KINDS
def test_a_lock_found_held_outside_makes_the_run_inexact(tmp_path, kind):
    with open(tmp_path / "lock", "w") as file:
        getattr(fcntl, kind)(file, fcntl.LOCK_EX)
        done = weft(tmp_path, "run", programs(tmp_path, locker(kind, tmp_path / "lock", "LOCK_EX LOCK_NB", exit=BUSY)))
    assert only(done)["exact"] is False and "locked by a process outside" in done.stdout


def test_a_range_held_inside_does_not_excuse_another_held_outside(tmp_path):
    lock = tmp_path / "lock"
    text = (f"import fcntl\nfirst, second = open({str(lock)!r}, 'w'), open({str(lock)!r}, 'w')\n"
            "fcntl.lockf(first, fcntl.LOCK_EX, 1, 0)\nfcntl.lockf(second, fcntl.LOCK_EX | fcntl.LOCK_NB, 1, 5)")
    with open(lock, "w") as file:
        fcntl.lockf(file, fcntl.LOCK_EX, 1, 5)
        done = weft(tmp_path, "run", programs(tmp_path, {"run": ["/usr/bin/python3", "-S", "-c", text], "exit": 1}))
    assert only(done)["exact"] is False


@KINDS
def test_a_lock_held_inside_leaves_the_run_exact(tmp_path, kind):
    lock = tmp_path / "lock"
    path = programs(tmp_path, locker(kind, lock, then="time.sleep(0.02)"),
                    locker(kind, lock, "LOCK_EX LOCK_NB", node="n1", start="1ms", exit=BUSY),
                    locker(kind, lock, then="assert time.time() % 1 > 0.02", node="n1", start="1ms"))
    assert only(weft(tmp_path, "run", path))["exact"]
