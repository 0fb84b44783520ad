"""Times whole commands. The machines are noisy, so things to compare are run in turn."""
import os
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from typing import NamedTuple, Sequence

Command = Sequence[object]


class Timing(NamedTuple):
    wall_s: float
    cpu_s: float
    peak_mb: float
    output: str


def once(command: Command, folder: Path, status: int = 0) -> Timing:
    words = [str(word) for word in command]
    with tempfile.TemporaryFile("w+", errors="replace") as log:
        start = time.monotonic()
        child = subprocess.Popen(words, cwd=folder, stdin=subprocess.DEVNULL, stdout=log, stderr=log)
        _, ending, usage = os.wait4(child.pid, 0)
        wall_s = time.monotonic() - start
        log.seek(0)
        output = log.read()
    if os.waitstatus_to_exitcode(ending) != status:
        sys.exit(f"{output[-2000:]}\nfailed: {' '.join(words)}")
    return Timing(wall_s, usage.ru_utime + usage.ru_stime, usage.ru_maxrss / 1024, output)


def medians(commands: Sequence[Command], folder: Path, runs: int = 3, status: int = 0) -> list[Timing]:
    rounds = [[once(command, folder, status) for command in commands] for _ in range(runs)]
    return [Timing(*(statistics.median(timing[field] for timing in timings) for field in range(3)),
                   timings[-1].output) for timings in zip(*rounds)]
