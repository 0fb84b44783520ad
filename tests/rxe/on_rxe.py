"""The runtime on real verbs, in one Soft-RoCE guest. `make test-rxe` runs this."""
import json
import os
import shlex

import pytest
import yaml

from guest import Guest
from harness import BUILD, LIBRARY, ROOT, run, scenario, weft

VERBS = "weft run --backend verbs"
DELIVERY = ("proxy.bytes_delivered", "fragment.bytes_delivered", "fragment.messages_delivered",
            "qos.messages_delivered")
SCENARIOS = [line for line in (ROOT / "tests/rxe/scenarios.txt").read_text().splitlines()
             if line and not line.startswith("#")]

# Shell functions. The guest's timing varies a hundredfold, so they wait for events, not for times.
WAITS = """
await() { until "$@"; do sleep 0.05; done; }
lines() { [ "$(grep -c "$2" "$3")" -ge "$1" ]; }
none_left() { ! pgrep -r R,S,D -f 'weft-verbs|^sleep 9999' >/dev/null; }
"""


@pytest.fixture(scope="module")
def guest(tmp_path_factory):
    guest = Guest(tmp_path_factory.mktemp("guest"))
    yield guest
    guest.close()


def run_scenario(guest, path, *options, status=0):
    """Returns the run's result, and how many packets the device sent meanwhile."""
    count = "cat /sys/class/infiniband/rxe0/ports/1/hw_counters/sent_pkts >>packets"
    arguments = shlex.join(map(str, (path, *options)))
    done = guest.shell(f"{count}; {VERBS} --json result.json {arguments}; status=$?; {count}; exit $status",
                       status=status)
    before, after = map(int, (done.folder / "packets").read_text().split())
    (result,) = json.loads((done.folder / "result.json").read_text())["runs"]
    return result, after - before


def written(guest, text):
    """The guest caches the host's files, so new ones go in the folder that it shares."""
    return scenario(guest.folder, text, f"scenario-{len(os.listdir(guest.folder))}.yaml")


@pytest.mark.parametrize("name", SCENARIOS)
def test_scenario_delivers_what_the_simulator_does(guest, tmp_path, name):
    (simulated,) = weft(tmp_path, "run", LIBRARY / name, "--seed", 0).json["runs"]
    real, packets = run_scenario(guest, LIBRARY / name, "--seed", 0)
    assert (real["backend"], real["status"]) == ("verbs", "pass")
    assert [real["counters"].get(key) for key in DELIVERY] == [simulated["counters"].get(key) for key in DELIVERY]
    # No packet carries more than the largest MTU.
    assert packets > real["counters"].get("fragment.bytes_delivered", 0) / 4096


def test_the_scenarios_cover_every_kind_of_traffic():
    kinds = {kind for name in SCENARIOS for item in yaml.safe_load((LIBRARY / name).read_text())["traffic"]
             for kind in item}
    assert len(SCENARIOS) > 20 and kinds >= {"proxy", "fragment", "qos", "registry"}


def test_a_fault_that_needs_the_simulator_is_a_skip_with_a_reason(guest):
    result, packets = run_scenario(guest, LIBRARY / "examples/link-flap.yaml")
    assert result["status"] == "skip" and "link_down" in json.dumps(result) and packets == 0


def test_expectations_are_judged_or_listed_as_left_out(guest):
    path = written(guest, """
traffic: [fragment: {from: 0, to: 1, size: 8B, count: 3}]
expect: {finish_within: 1ns, counters: {fragment.messages_delivered: 4}}
""")
    result, _ = run_scenario(guest, path, status=1)
    assert result["failure"]["kind"] == "expectation"
    assert "finish_within" in json.dumps(result["left_out"])


def test_streams_and_variables_reach_and_leave_the_ranks(guest):
    done = guest.shell(f"""echo typed | GREETING="it's" {VERBS} -n 3 -- sh -c \
        'echo "$WEFT_RANK/$WEFT_SIZE $GREETING [$(cat)]"; echo "oops$WEFT_RANK" >&2'""")
    assert sorted(done.stdout.splitlines()) == ["0/3 it's [typed]", "1/3 it's []", "2/3 it's []"]
    assert all(f"oops{rank}\n" in done.stderr for rank in range(3))


def test_a_long_stream_passes_through_unchanged(guest):
    guest.shell(f"head -c 1000000 /dev/urandom >/tmp/in; {VERBS} -n 1 -- cat </tmp/in | cmp - /tmp/in")


def test_a_closed_output_ends_the_job(guest):
    assert guest.shell(f"{VERBS} -n 1 -- yes | head -n 1").stdout == "y\n"


@pytest.mark.parametrize("death, words", [("exit 7", "exited with status 7"),
                                          ("kill -SEGV $$", "was killed by signal 11")])
def test_a_rank_that_dies_ends_the_job_and_is_named(guest, death, words):
    done = guest.shell(f"""{WAITS}
        {VERBS} -n 2 -- sh -c '[ $WEFT_RANK = 0 ] && sleep 9999; echo last words; {death}'
        status=$?; await none_left; exit $status""", status=1)
    assert f"rank 1 on n1 {words}" in done.stderr and done.stdout == "last words\n"


def test_signals_are_forwarded(guest):
    done = guest.shell(f"""{WAITS}
        : >log
        {VERBS} -n 2 -- sh -c 'trap "echo heard" USR1; echo up; while :; do sleep 0.1; done' >>log &
        await lines 2 up log; kill -USR1 $!; await lines 2 heard log; kill -TERM $!; wait $!""", status=1)
    assert "signal 15" in done.stderr


def kill_the_launcher(guest, options):
    guest.shell(f"""{WAITS}
        : >log
        {VERBS} {options} -n 2 -- sh -c 'sleep 9999 & echo up; wait' >>log &
        await lines 2 up log; kill -KILL $!; await none_left""")


def test_killing_the_launcher_leaves_no_process(guest):
    kill_the_launcher(guest, "")


@pytest.fixture(scope="module")
def ssh(guest):
    """Starts sshd on the guest's loopback, and gives the ssh command that logs in to it."""
    unpacked = BUILD / "tests/sshd/usr"
    # From OpenSSH 9.8 on, the server is several programs.
    parts = " ".join(f"-o Sshd{path.name.removeprefix('sshd-')}Path={path}"
                     for path in unpacked.glob("lib/openssh/sshd-*") if path.name in ("sshd-auth", "sshd-session"))
    guest.shell(f"""set -e; mkdir -p /run/sshd /run/keys; cd /run/keys
        printf 'root:*:0:0::/run/keys:/bin/sh\\nsshd:*:100:100::/run/sshd:/bin/false\\n' >passwd
        echo 'root:*:::::::' >shadow
        for name in passwd shadow; do busybox mount --bind $name /etc/$name; done
        ssh-keygen -q -t ed25519 -N '' -f host; ssh-keygen -q -t ed25519 -N '' -f user
        echo "[127.0.0.1]:2222 $(cat host.pub)" >known
        {unpacked}/sbin/sshd {parts} -f /dev/null -h $PWD/host -E $PWD/log -o ListenAddress=127.0.0.1:2222 \
            -o AuthorizedKeysFile=$PWD/user.pub -o PermitRootLogin=yes -o PasswordAuthentication=no
        until grep -q listening log; do sleep 0.05; done""")
    return ("/usr/bin/ssh -F /dev/null -p 2222 -i /run/keys/user -o UserKnownHostsFile=/run/keys/known "
            "-o BatchMode=yes -o KexAlgorithms=curve25519-sha256")


def test_hosts_are_reached_through_ssh(guest, ssh):
    done = guest.shell(f"""mkdir bin; printf '#!/bin/sh\\nexec {ssh} "$@"\\n' >bin/ssh; chmod +x bin/ssh
        echo typed | PATH=$PWD/bin:$PATH WORD='a b' {VERBS} --hosts 127.0.0.1,localhost -n 2 -- sh -c \
            'echo "$WEFT_RANK ${{SSH_CONNECTION##* }} $WORD $1 $PWD $(cat)"' sh '$x;"'""")
    assert sorted(done.stdout.splitlines()) == [f'0 2222 a b $x;" {done.folder} typed',
                                                f'1  a b $x;" {done.folder} ']


def test_a_scenario_runs_through_a_named_agent(guest, ssh):
    path = written(guest, "traffic: [fragment: {from: 0, to: 1, size: 100KiB, count: 3}]")
    result, _ = run_scenario(guest, path, "--hosts", "127.0.0.1", "--launch-agent", ssh)
    assert result["counters"]["fragment.bytes_delivered"] == 300 * 1024


def test_killing_the_launcher_leaves_no_remote_process(guest, ssh):
    kill_the_launcher(guest, f"--hosts 127.0.0.1 --launch-agent '{ssh}'")


def test_an_agent_that_fails_is_reported(guest):
    done = guest.shell(f"{VERBS} --launch-agent 'sh -c \"echo no route >&2; exit 255\"' -n 1 -- true", status=3)
    assert "no route" in done.stderr and "proxy n0 exited with status 255" in done.stderr


def test_nodes_are_dealt_to_a_slurm_allocation_in_turn(guest):
    """A script stands in for srun on two nodes. in_slurm.py has the real one, on one node."""
    done = guest.shell(f"""mkdir bin; printf '#!/bin/sh\\necho "$*" >>calls; shift 7; exec "$@"\\n' >bin/srun
        chmod +x bin/srun; PATH=$PWD/bin:$PATH SLURM_JOB_ID=1 SLURM_JOB_NUM_NODES=2 {VERBS} -n 3 -- true""")
    calls = (done.folder / "calls").read_text().splitlines()
    assert sorted(call.split("--relative ")[1][0] for call in calls) == ["0", "0", "1"]


def test_a_waiting_rank_sleeps(guest):
    (guest.folder / "idle.c").write_text("""#include <mpi.h>
        #include <stdio.h>
        #include <sys/resource.h>
        #include <unistd.h>
        int main(int count, char **words) {
            struct rusage before, after;
            int rank;
            MPI_Init(&count, &words);
            MPI_Comm_rank(MPI_COMM_WORLD, &rank);
            MPI_Barrier(MPI_COMM_WORLD);
            getrusage(RUSAGE_SELF, &before);
            sleep(2 * rank);
            MPI_Barrier(MPI_COMM_WORLD);
            getrusage(RUSAGE_SELF, &after);
            if (rank == 0) printf("%ld", after.ru_nvcsw - before.ru_nvcsw);
            return MPI_Finalize();
        }""")
    run(BUILD / "bin/weftcc", "idle.c", "-o", "idle", cwd=guest.folder)
    # Polling gives up the processor of its own accord never, and napping does so thousands of times.
    assert 1 <= int(guest.shell(f"{VERBS} -n 2 -- ../idle").stdout) < 200


@pytest.mark.parametrize("limit_kib, status", [(2048, 0), (4, 3)])
def test_the_limit_on_locked_memory_is_kept_or_named(guest, limit_kib, status):
    path = written(guest, "traffic: [fragment: {from: 0, to: 1, size: 4MiB, count: 2}]")
    done = guest.shell(f"ulimit -l {limit_kib}; setpriv --bounding-set -ipc_lock {VERBS} {path}", status=status)
    assert status == 0 or "ulimit -l" in done.stderr


def test_device_options_are_obeyed(guest):
    guest.shell(f"{VERBS} --device rxe0 --port 1 --gid-index 1 -n 1 -- true")
    assert "mlx5_9" in guest.shell(f"{VERBS} --device mlx5_9 -n 1 -- true", status=3).stderr


def test_the_example_links_with_pkg_config(guest):
    flags = run("pkg-config", "--cflags", "--libs", BUILD / "lib/pkgconfig/weft.pc").stdout
    run("cc", ROOT / "docs/runtime/ring.c", "-o", guest.folder / "ring", *shlex.split(flags))
    assert guest.shell(f"{VERBS} -n 4 -- ../ring").stdout == "the 4 ranks add up to 6\n"
    assert guest.shell("../ring").stdout == "the 1 ranks add up to 0\n"


@pytest.mark.parametrize("name", sorted(path.stem for path in (ROOT / "tests/bench/mpi").glob("*.c")))
def test_mpi_programs_run_at_four_ranks(guest, name):
    """Each checks its own results. An argument of 3 cuts its rounds down."""
    run(BUILD / "bin/weftcc", "-O2", ROOT / f"tests/bench/mpi/{name}.c", "-o", guest.folder / name)
    assert name in guest.shell(f"{VERBS} -n 4 -- ../{name} 3").stdout


def test_the_guest_sees_the_host_but_cannot_change_it(guest):
    guest.shell(f"test -r {ROOT}/Makefile && ! touch /usr/planted 2>/dev/null && touch /tmp/weft-planted")
    assert not os.path.exists("/tmp/weft-planted")
