"""One Soft-RoCE guest that runs many commands, which reach it as files in a shared folder."""
import itertools
import shlex
import subprocess
import time

from harness import WEFT

SERVER = """
number=0
mkfifo /run/nothing
while [ ! -e stop ]; do
    if [ -e $number/ready ]; then
        (cd $number && /usr/bin/timeout 300 /bin/sh ./command >out 2>err; echo $? >finishing; mv finishing status)
        number=$((number + 1))
    else
        read -t 0.05 <>/run/nothing
    fi
done
exit 0  # Not the status of a `read` that timed out.
"""


class Guest:
    def __init__(self, folder):
        self.folder = folder
        self.numbers = itertools.count()
        self.process = subprocess.Popen(
            [WEFT, "rxe", "--memory", "2048", "--timeout", "1800", "--", "busybox", "sh", "-c", SERVER],
            cwd=folder)

    def close(self):
        (self.folder / "stop").touch()
        assert self.process.wait() == 0

    def shell(self, script, status=0):
        """Runs a script in a new folder, which is the result's `folder`."""
        folder = self.folder / str(next(self.numbers))
        folder.mkdir()
        (folder / "command").write_text(script)
        (folder / "ready").touch()
        while not (folder / "status").exists():
            assert self.process.poll() is None, "the guest has stopped"
            time.sleep(0.02)
        done = subprocess.CompletedProcess(
            script, int((folder / "status").read_text()),
            *((folder / name).read_text(errors="replace") for name in ("out", "err")))
        assert status is None or done.returncode == status, (
            f"exit status {done.returncode}, not {status}\n{done.stdout[-4000:]}\n{done.stderr[-4000:]}")
        done.folder = folder
        return done

    def run(self, *command, **options):
        return self.shell(shlex.join(map(str, command)), **options)
