"""What a hosted program sees of its machine, and how it is reported when it goes wrong."""
import os
import re
import shutil
import signal
import subprocess
import time
from pathlib import Path

import pytest

from harness import WEFT, heed_interrupts, run, weft
from hosted import CASES, HOSTED, THOROUGH, TIMEOUT, case, failure, only, programs

ALONE = """sleeps clocks_agree busy_waits timestamps_are_cheap timer_descriptors pipes broken_pipes
    spawning groups orphans files_between_processes interruptions interval_timers posix_timers masks
    signal_descriptors stopping handled_faults conditions spinning_threads priority_inheritance
    cancellation first_thread_leaves thread_execs shared_semaphores computation local_sockets ipv6
    nonblocking_connections offsets""".split()
IN_PAIRS = """names interfaces bulk_stream closed_peer refusals datagrams memory_pingpong
    bounded_polls completion_channels events_are_reads registration""".split()


@pytest.mark.parametrize("name", ALONE + IN_PAIRS)
def test_a_program_sees_what_posix_promises(tmp_path, name):
    ranks = 2 if name in IN_PAIRS else 1
    done = weft(tmp_path, "run", "--set", f"seeds={100 if THOROUGH else 1}", "-n", ranks, "--",
                CASES, name, timeout=TIMEOUT)
    assert done.json["summary"]["passed"] >= 2
    assert all(result["exact"] for result in done.json["runs"])


def test_ids_times_and_random_bytes_repeat_and_differ_between_nodes(tmp_path):
    first, second = (case(tmp_path, "observe", ranks=2).stdout for _ in range(2))
    assert first == second
    assert re.findall("host (.*)", first) == ["n0", "n1"]
    assert len(set(re.findall("random (.*)", first))) == 2
    assert "cpus 4 4 0" in first


def test_the_filter_denies_real_sockets_to_a_program_that_escapes(tmp_path):
    command = ("-n", 1, "--", "sh", "-c", f"{HOSTED}/static >$WEFT_TMP/out && cat $WEFT_TMP/out")
    done = weft(tmp_path, "run", *command)
    assert done.stdout == "no real sockets\n"
    assert only(done)["exact"] is False and "statically linked" in done.stderr
    weft(tmp_path, "run", "--strict", *command, status=1)


def test_a_static_binary_is_refused(tmp_path):
    done = weft(tmp_path, "run", "-n", 1, "--", HOSTED / "static", status=3)
    assert "statically linked" in done.stderr and done.stdout == ""
    script = tmp_path / "script"
    script.write_text(f"#! {HOSTED}/static\n")
    script.chmod(0o755)
    weft(tmp_path, "run", "-n", 1, "--", script, status=3)


def test_an_uncontrolled_system_call_is_named(tmp_path):
    done = case(tmp_path, "watch_files")
    assert only(done)["exact"] is False and "inotify_add_watch" in done.stderr


def test_a_missing_library_is_an_ordinary_failure(tmp_path):
    broken = tmp_path / "broken"
    broken.write_bytes(CASES.read_bytes().replace(b"libibverbs.so.1\0", b"libmissing.so.1\0"))
    broken.chmod(0o755)
    done = case(tmp_path, "sleeps", binary=broken, status=1)
    assert "status 127" in failure(done, "exit") and "libmissing.so.1" in failure(done, "exit")
    assert only(done)["exact"]


@pytest.mark.parametrize("name, expected", [
    ("null_pointer", r"SIGSEGV.*null pointer.*#0 store \(crashes.c:\d+\).*#1 null_pointer.*main"),
    ("aborts", r"SIGABRT.*abort.*aborts \(crashes.c:\d+\)"),
    ("stack_overflow", r"SIGSEGV.*#1 descend \(crashes.c:\d+\)"),
])
def test_a_crash_reports_signal_node_and_backtrace(tmp_path, name, expected):
    path = programs(tmp_path, {"node": "n1", "run": [CASES, name]})
    message = failure(weft(tmp_path, "run", path, status=1), "crash")
    assert re.search(f"cases on n1 was killed by {expected}", message, re.S), message


def test_a_crash_under_a_wrapper_keeps_its_backtrace(tmp_path):
    done = weft(tmp_path, "run", "-n", 1, "--", "sh", "-c", f"{CASES} null_pointer; exit $?",
                status=1)
    assert re.search(r"status 139.*SIGSEGV.*store \(crashes.c", failure(done, "exit"), re.S)


@pytest.mark.parametrize("name, ranks, expected", [
    ("poll_for_ever", 2, ["on n0 polls an empty completion queue in ibv_poll_cq (pair.h:",
                          "on n1 waits for an event in ibv_get_cq_event (pair.h:"]),
    ("nap_between_polls", 2, ["on n1 polls an empty completion queue"]),
    ("spin_for_ever", 1, ["on n0 spins on memory that does not change", "threads.c:"]),
    ("lock_twice", 1, ["thread 1 of cases on n0 waits for a lock"]),
    ("both_read", 2, ["on n1 waits for data over TCP, with n0 port 4000"]),
    ("serve", 1, ["waits for a TCP connection on port 4000 in accept (network.c:"]),
    ("wait_for_ever", 1, ["waits for a signal in pause"]),
])
def test_a_deadlock_says_what_each_waits_on(tmp_path, name, ranks, expected):
    message = failure(case(tmp_path, name, ranks=ranks, status=1), "deadlock")
    assert all(text in message for text in expected), message


def test_leaked_objects_are_a_note(tmp_path):
    assert "on n1 leaked 1 queue pair" in case(tmp_path, "leak_objects", ranks=2).stderr


@pytest.mark.parametrize("name, ranks, kind, check, place", [
    ("lost_update", 1, "exit", "turn == 2", "pthread_mutex_"),
    ("use_after_unlock", 1, "exit", "turn == mine", "between pthread_mutex_unlock"),
    ("lost_signal", 1, "deadlock", "a condition", "pthread_cond_wait"),
    ("store_after_kill", 1, "exit", "&& flag", "kill"),
    ("store_after_call", 2, "exit", "closing", "ibv_modify_qp")])
def test_exploration_interleaves_threads_where_none_blocks(tmp_path, name, ranks, kind, check, place):
    case(tmp_path, name, ranks=ranks)
    done = weft(tmp_path, "explore", "--seeds", 200, "-j1", "-n", ranks, "--", CASES, name, status=1)
    assert check in failure(done, kind) and place in failure(done, kind)


def test_address_sanitizer_passes_and_catches(tmp_path):
    binary = HOSTED / "cases-asan"
    # The sanitizers' own options may be those of the weft under test.
    environment = {name: value for name, value in os.environ.items() if "SAN_OPTIONS" not in name}
    options = {"binary": binary, "env": environment}
    assert only(case(tmp_path, "conditions,pipes,spawning,handled_faults", **options))["exact"]
    assert only(case(tmp_path, "memory_pingpong", ranks=2, **options))["exact"]
    assert "heap-buffer-overflow" in failure(case(tmp_path, "heap_overflow", status=1, **options), "exit")
    assert "400 byte(s) leaked" in failure(case(tmp_path, "leak", status=1, **options), "exit")


@pytest.mark.parametrize("name, ranks, status", [
    ("memory_pingpong", 2, 0), ("null_pointer", 1, 1), ("lock_twice", 1, 1)])
def test_coverage_is_written_however_a_program_ends(tmp_path, name, ranks, status):
    path = programs(tmp_path, {"run": [HOSTED / "cases-gcov", name], "ranks": ranks,
                               "env": {"GCOV_PREFIX": tmp_path / "counters"}})
    assert only(weft(tmp_path, "run", path, status=status))["exact"]
    assert list((tmp_path / "counters").rglob("cases-gcov-threads.gcda"))


def is_alive(pid):
    try:
        return Path(f"/proc/{pid}/stat").read_text().rsplit(")", 1)[1].split()[0] not in "ZX"
    except (FileNotFoundError, ProcessLookupError):
        return False


def assert_all_end(pids):
    deadline = time.monotonic() + 30
    while any(map(is_alive, pids)) and time.monotonic() < deadline:
        time.sleep(0.01)
    survivors = list(filter(is_alive, pids))
    for pid in survivors:
        os.kill(pid, signal.SIGKILL)
    assert not survivors


@pytest.mark.parametrize("how", [signal.SIGKILL, signal.SIGINT])
def test_no_process_outlives_weft(tmp_path, how):
    with subprocess.Popen([WEFT, "run", "-n", "2", "--", CASES, "linger"], cwd=tmp_path,
                          env=dict(os.environ, TMPDIR=str(tmp_path)), stdin=subprocess.DEVNULL,
                          stdout=subprocess.PIPE, stderr=subprocess.DEVNULL,
                          preexec_fn=heed_interrupts) as process:
        try:
            pids = [int(process.stdout.readline()) for _ in range(8)]
            assert all(map(is_alive, pids))
        finally:
            process.send_signal(how)
    assert_all_end(pids)

    for left in tmp_path.glob("weft-workspace-*"):
        os.utime(left, (0, 0))
    case(tmp_path, "leave_a_daemon", env=dict(os.environ, TMPDIR=str(tmp_path)))
    assert not list(tmp_path.glob("weft-workspace-*"))


def test_the_real_time_limit_ends_an_endless_computation(tmp_path):
    done = case(tmp_path, "linger", "--timeout", "700ms", status=3,
                env=dict(os.environ, TMPDIR=str(tmp_path)))
    assert "--timeout" in done.stderr
    assert_all_end([int(line) for line in done.stdout.split()])


def test_a_replay_stops_the_failing_process_in_the_debugger(tmp_path):
    if not shutil.which("gdb"):
        pytest.skip("gdb is not installed")
    replay = only(case(tmp_path, "null_pointer", status=1))["failure"]["replay"]
    done = run(WEFT, "replay", "--gdb", replay, cwd=tmp_path, input="print place\nquit\n", status=1)
    if "ptrace: Operation not permitted" in done.stderr:
        pytest.skip("this system forbids attaching a debugger")
    assert "= (volatile int *) 0x0" in done.stdout, done.stdout + done.stderr


def test_python_threads_and_subprocesses_run_on_simulated_time(tmp_path):
    script = """if True:
        import asyncio, concurrent.futures, os, socket, subprocess, time
        start = time.time()
        with concurrent.futures.ThreadPoolExecutor(3) as pool:
            list(pool.map(time.sleep, [10, 20, 30]))
        asyncio.run(asyncio.sleep(30))
        host = subprocess.check_output("uname -n; sleep 40", shell=True, text=True).strip()
        print(round(time.time() - start), socket.gethostbyname(host), os.urandom(4).hex(), hash("x"))
    """
    first, second = (weft(tmp_path, "run", "-n", 1, "--", "/usr/bin/python3", "-c", script)
                     for _ in range(2))
    assert first.stdout.startswith("100 198.18.0.1 ") and first.stdout == second.stdout
    assert only(first)["exact"] and only(first)["digest"] == only(second)["digest"]


def test_system_files_describe_the_node(tmp_path):
    script = """cd /sys/class/infiniband && ls && cat weft1/ports/2/link_layer weft0/ports/1/gids/1
        test -c /dev/infiniband/uverbs1 && cat /sys/class/infiniband_verbs/uverbs1/ibdev
        cat /sys/class/net/weft0/address /proc/sys/kernel/hostname /proc/$$/comm
        ip -br addr show weft0; ip route get 198.18.0.1; ! ip link show eth0 2>&1"""
    path = programs(tmp_path, {"node": "n1", "run": ["sh", "-ec", script]},
                    device={"link_layer": "roce", "adapters": 2, "ports": 2},
                    expect={"output": {"contains": [
                        "weft0\nweft1\nEthernet\n", "weft1\n02:00:c6:12:00:02\nn1\nsh\n",
                        "198.18.0.2/15", "dev weft0", "does not exist"]}})
    assert only(weft(tmp_path, "run", path))["exact"]


def test_system_files_that_change_follow_the_run(tmp_path):
    script = """for wait in 2 2 0; do
        cat /sys/class/infiniband/weft0/ports/1/*state /proc/uptime /proc/sys/kernel/random/uuid; sleep $wait
    done"""
    path = programs(tmp_path, {"run": ["sh", "-ec", script]},
                    faults=[{"link_down": {"node": "n0", "at": "1s", "for": "2s", "optional": True}}])
    first, second = (weft(tmp_path, "run", "--verbose", path).stdout for _ in range(2))
    assert first == second and len(set(re.findall(r"\w+-4000-\S+", first))) == 3
    assert re.findall(r"\d: (\w+)", first) == ["LinkUp", "ACTIVE", "Polling", "DOWN", "LinkUp", "ACTIVE"]
    assert re.findall(r"(\d+)\.\d\d 0.00", first) == ["1000", "1002", "1004"]


@pytest.mark.parametrize("mess", ["mkdir -p a/b; touch a/b/c .d", "chmod 500 .", "cd ..; rmdir tmp; ln -s $KEPT tmp"])
def test_each_run_finds_its_folder_as_new_and_none_is_left(tmp_path, mess):
    for name in "temporary", "kept":
        (tmp_path / name).mkdir()
    (tmp_path / "kept" / "file").touch()
    script = f'cd $WEFT_TMP && [ -z "$(ls -A)" ] && [ $(stat -c %a .) = 700 ] && {{ {mess}; }}'
    weft(tmp_path, "explore", "--seeds", 4, "-j1", "--coverage", "-n", 1, "--", "sh", "-c", script,
         env={**os.environ, "TMPDIR": str(tmp_path / "temporary"), "KEPT": str(tmp_path / "kept")})
    assert not any((tmp_path / "temporary").iterdir()) and (tmp_path / "kept" / "file").exists()
