"""Jobs started by a real srun, on a Slurm of one node inside the guest. `make test-rxe-slurm` runs this."""
from guest import Guest
from harness import LIBRARY, ROOT

JOB = f"""set -e
echo typed | weft run --backend verbs -n 2 -- sh -c 'echo "rank $WEFT_RANK step $SLURM_STEP_ID [$(cat)]"'
weft run --backend verbs --hosts 127.0.0.1 {LIBRARY}/fragment/eager-limit.yaml

: >log
weft run --backend verbs -n 2 -- sh -c 'sleep 9999 & echo up; wait' >>log &
until [ "$(grep -c up log)" = 2 ]; do kill -0 $!; sleep 0.5; done
kill -KILL $!
while pgrep -r R,S,D -f 'weft-verbs|^sleep 9999' >/dev/null; do sleep 0.5; done
echo none left
"""


def test_proxies_are_steps_of_the_allocation(tmp_path):
    (tmp_path / "job").write_text(JOB)
    guest = Guest(tmp_path)
    try:
        # slurmd insists on finding cgroups. As process 1, with-slurm keeps the network that holds the device.
        done = guest.shell(f"""set -e; mount -t tmpfs tmpfs /sys/fs/cgroup; mkdir /sys/fs/cgroup/systemd
            mount -t cgroup -o none,name=systemd cgroup /sys/fs/cgroup/systemd
            unshare --pid --fork --mount-proc {ROOT}/tests/sweeps/with-slurm salloc -N 1 sh ../job""")
    finally:
        guest.close()
    ranks = sorted(line.split() for line in done.stdout.splitlines() if line.startswith("rank"))
    assert [words[-1] for words in ranks] == ["[typed]", "[]"]
    assert sorted(words[3] for words in ranks) == ["0", "1"]
    assert "PASS eager-limit" in done.stdout and "none left" in done.stdout
