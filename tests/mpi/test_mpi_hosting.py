"""Ranks share the simulator's process, and must not be able to tell."""
import fcntl
import os
import re
import threading

import pytest
from harness import BUILD, ROOT, run, scenario, weft

PROGRAMS = BUILD / "tests" / "mpi" / "programs"
HOSTING = PROGRAMS / "hosting"


def host(folder, *arguments, ranks=3, program=HOSTING, **options):
    return weft(folder, "run", "-n", ranks, "--", program, *arguments, **options)


@pytest.fixture(scope="module")
def plain(tmp_path_factory):
    """The same program compiled without weftcc, so with its own copies of stdout and optind."""
    path = tmp_path_factory.mktemp("plain") / "hosting"
    run("cc", "-D_GNU_SOURCE", ROOT / "tests/mpi/programs/hosting.c", f"-I{BUILD}/include/weft/mpi",
        BUILD / "lib" / "libweft-mpi.so", "-o", path)
    return path


@pytest.fixture(params=["weftcc", "cc"])
def either(request):
    return HOSTING if request.param == "weftcc" else request.getfixturevalue("plain")


def test_each_rank_has_its_own_globals(tmp_path, either):
    host(tmp_path, "globals", program=either)


def test_runs_in_one_process_start_afresh(tmp_path):
    done = weft(tmp_path, "explore", "--seeds", 20, "--jobs", 1, "-n", 3, "--", HOSTING, "globals")
    assert done.json["summary"]["passed"] == 20


def test_each_rank_has_its_own_library_state(tmp_path, either):
    done = host(tmp_path, "library_state", "-ab", "file", "-n", "5", program=either)
    assert sorted(done.stdout.splitlines()) == [f"n{rank} a b n5 file" for rank in range(3)]


@pytest.mark.parametrize("case, seconds", [("clocks", 101), ("polling", 1)])
def test_time_is_simulated(tmp_path, case, seconds):
    assert host(tmp_path, case).json["runs"][0]["virtual_time_ns"] // 10**9 == seconds


def test_waits_time_out_in_simulated_time(tmp_path):
    assert host(tmp_path, program=PROGRAMS / "timeouts").json["runs"][0]["virtual_time_ns"] // 10**9 == 45


def test_fortified_calls_are_simulated_and_still_checked(tmp_path):
    program = PROGRAMS / "fortified"
    assert "__read_chk" in run("nm", "-D", program).stdout
    first, second = (host(tmp_path, 999, ranks=1, program=program).stdout for _ in range(2))
    assert first == second and first.startswith("n0 fortified 2 ")
    failure = host(tmp_path, 1001, ranks=1, program=program, status=1).json["runs"][0]["failure"]
    assert re.search(r"SIGABRT.*\n  in main \(fortified.c:\d+\)", failure["message"])


def test_a_sanitizer_that_the_simulator_lacks_is_refused(tmp_path):
    run(BUILD / "bin/weftcc", "-D_GNU_SOURCE", "-fsanitize=thread", ROOT / "tests/mpi/programs/fortified.c",
        "-o", tmp_path / "sanitized")
    assert "build it without them" in host(tmp_path, 8, program="./sanitized", status=2).stderr


def test_exit_ends_only_its_rank(tmp_path):
    assert host(tmp_path, "exits").stdout == "goodbye from 0goodbye from 2"


def test_standard_streams(tmp_path, either):
    done = host(tmp_path, "streams", ranks=2, input="typed\n", program=either)
    lines = done.stdout.splitlines()
    lines.remove("0 read typed")
    assert lines == ["1 read nothing"] + [f"line {i}" for i in range(20000)]
    assert done.stderr.count("raw\n") == 2
    assert (tmp_path / "redirected").read_text() == "into the file"


def test_dup2_redirects_only_its_rank(tmp_path):
    done = host(tmp_path, "redirects")
    assert sorted(done.stdout.splitlines()) == ["after 0", "after 1", "after 2", "during 0"]
    assert "during 2\n" in done.stderr
    assert (tmp_path / "captured").read_text() == "during 1\n"


def test_a_child_of_fork_has_real_streams(tmp_path):
    assert host(tmp_path, "forks").stdout == "heard child\n" * 3


def test_entropy_differs_between_ranks_but_not_runs(tmp_path):
    first = host(tmp_path, "entropy").stdout
    assert len(set(first.split())) == 9 and host(tmp_path, "entropy").stdout == first


def test_each_rank_has_its_own_dates(tmp_path):
    host(tmp_path, "dates")


def test_errx_ends_only_its_rank(tmp_path):
    done = host(tmp_path, "complains", status=1)
    assert "rank 1 exited with status 4" in done.json["runs"][0]["failure"]["message"]
    assert "hosting: first 1: No such file or directory\nhosting: second 2\n" in done.stderr


@pytest.mark.parametrize("how, kind, pattern", [
    ("overflow", "crash", r"rank 1 had a stack overflow.*\n  in recurse \(.*hosting.c:\d+\)"),
    ("null", "crash", r"rank 1 was killed by SIGSEGV.*\n  in ends \(.*hosting.c:\d+\)"),
    ("assert", "crash", r"rank 1 was killed by SIGABRT(.|\n)*hosting.c:\d+: ends: Assertion"),
    ("raise", "crash", r"rank 1 was killed by SIGTERM.*\n  in ends \(.*hosting.c:\d+\)"),
    ("MPI_Abort", "exit", r"rank 1 in MPI_Abort \(.*hosting.c:\d+\).*code 7"),
    ("exit", "exit", r"rank 1 exited with status 3"),
    ("quietly", "misuse", r"rank 1 exited without calling MPI_Finalize"),
])
def test_a_bad_end_is_explained_after_its_output(tmp_path, how, kind, pattern):
    done = host(tmp_path, "ends", how, status=1)
    failure = done.json["runs"][0]["failure"]
    assert failure["kind"] == kind and re.search(pattern, failure["message"]), failure
    assert done.stdout == "last words\n"


@pytest.mark.parametrize("ranks", [3, 32], ids=["own stack", "shared stack"])
def test_a_crash_within_the_runtime_is_traced_to_the_call(tmp_path, ranks):
    done = host(tmp_path, "ends", "unmapped", ranks=ranks, status=1)
    assert re.search(r"rank 1 was killed by SIGSEGV(.|\n)* ends \(.*hosting.c:\d+\)",
                     done.json["runs"][0]["failure"]["message"])


def test_threads_are_refused(tmp_path):
    assert "started a thread" in host(tmp_path, "ends", "thread", status=3).stderr


def test_a_leaked_handle_is_only_a_warning(tmp_path):
    assert "without freeing 1 datatype" in host(tmp_path, "leaks").stderr


def test_exploration_makes_collectives_synchronise(tmp_path):
    host(tmp_path, "relies_on_early_return")
    done = weft(tmp_path, "explore", "--seeds", 100, "-n", 2, "--", HOSTING,
                "relies_on_early_return", status=1)
    assert done.json["runs"][0]["failure"]["kind"] == "deadlock"


def test_cxx_objects_are_per_rank(tmp_path):
    done = host(tmp_path, program=PROGRAMS / "objects")
    assert sorted(done.stdout.splitlines()) == ["sum 2", "sum 22", "sum c"]
    assert all(f"caught {rank} after 50\n" in done.stderr for rank in range(3))
    assert host(tmp_path, program=PROGRAMS / "objects").stderr == done.stderr


@pytest.mark.parametrize("rank, words", [(0, "own handler"), (1, "what():  nobody catches this")])
def test_an_uncaught_exception_ends_its_rank(tmp_path, rank, words):
    done = host(tmp_path, rank, program=PROGRAMS / "objects", status=1)
    message = done.json["runs"][0]["failure"]["message"]
    assert re.match(rf"rank {rank} was killed by SIGABRT.*\n  in .*objects.cpp:\d+", message)
    assert words in message and "Backtrace" not in done.stderr


@pytest.mark.parametrize("case", ["handlers", "masks", "alarms"])
def test_each_rank_has_its_own_signals(tmp_path, case):
    host(tmp_path, case, program=PROGRAMS / "signals")


def test_an_unhandled_alarm_shows_what_ranks_wait_for(tmp_path):
    result = host(tmp_path, "watchdog", program=PROGRAMS / "signals", status=1).json["runs"][0]
    assert re.search(r"killed by SIGALRM(.|\n)*cycle of waits", result["failure"]["message"])
    assert result["virtual_time_ns"] // 10**9 == 30


def test_a_fault_reaches_only_its_ranks_handler(tmp_path):
    done = host(tmp_path, "faults", program=PROGRAMS / "signals", status=1)
    assert done.stdout == "mended\n" and "rank 1 was killed by SIGSEGV" in done.stderr


@pytest.mark.parametrize("case, kind", [(["sleeps_long", 1, 3600], "timeout"),
                                        (["sleeps_long", 3600, 1], "timeout"),
                                        (["sleeps_between_polls"], "deadlock")])
def test_sleeping_is_no_deadlock_unless_it_only_waits(tmp_path, case, kind):
    assert host(tmp_path, *case, status=1).json["runs"][0]["failure"]["kind"] == kind


def test_temporary_names_differ_between_ranks_but_not_runs(tmp_path):
    first = host(tmp_path, "temporary_files").stdout
    assert len(set(first.split())) == 6 and host(tmp_path, "temporary_files").stdout == first


def test_thread_keys_end_with_their_rank(tmp_path):
    weft(tmp_path, "explore", "--seeds", 20, "--jobs", 1, "-n", 3, "--", HOSTING, "thread_keys")


def test_other_ways_to_print_and_to_ask_who_one_is(tmp_path):
    lines = host(tmp_path, "other_ways_to_print").stdout.splitlines()
    assert sorted(lines) == [f"hosting n{rank} a b" for rank in range(3)]
    assert (tmp_path / "n2").read_text() == "never closed"
    host(tmp_path, "own_random_tables")


def test_exit_from_the_c_library_ends_only_its_rank(tmp_path):
    assert host(tmp_path, "argp_exits", "--usage").stdout.count("Usage: argp_exits") == 3
    assert "exited with status 64" in host(tmp_path, "argp_exits", "--wrong", status=1).stderr


@pytest.mark.parametrize("litter, seeds", [("memory", 2), ("descriptors", 40)])
def test_what_programs_never_release_does_not_mount_up(tmp_path, litter, seeds):
    done = weft(tmp_path, "explore", "--seeds", seeds, "--jobs", 1, "-n", 1, "--", HOSTING,
                "litters", litter)
    assert "warning" not in done.stderr


def hybrid(folder, case, threads, **options):
    environment = {name: value for name, value in os.environ.items() if "OMP_" not in name}
    environment["LSAN_OPTIONS"] = "detect_leaks=0"  # libgomp never frees its main thread's state.
    environment |= {"OMP_NUM_THREADS": str(threads)} if threads else {}
    return host(folder, case, program=PROGRAMS / "hybrid", env=environment, **options)


@pytest.mark.parametrize("threads, total", [(None, 3), (2, 6)])
def test_openmp_has_one_thread_unless_asked(tmp_path, threads, total):
    done = hybrid(tmp_path, "between_regions", threads)
    assert done.stdout == f"{total} threads\n" and done.json["runs"][0]["exact"] == (not threads)


def test_waiting_in_a_parallel_region_needs_one_thread(tmp_path):
    hybrid(tmp_path, "inside_a_region", None)
    assert "OMP_NUM_THREADS=1" in hybrid(tmp_path, "inside_a_region", 2, status=3).stderr


def test_a_program_may_use_verbs_itself(tmp_path):
    program = PROGRAMS / "own_verbs"
    done = weft(tmp_path, "explore", "--seeds", 10, "-n", 3, "--", program, "ring")
    assert done.json["summary"]["passed"] == 10
    assert "completion channel" in host(tmp_path, "channel", program=program, status=3).stderr


def test_jobs_in_a_scenario(tmp_path):
    path = scenario(tmp_path, f"""
nodes: 2
ranks_per_node: 2
programs:
  - {{name: first, run: [{HOSTING}, streams], ranks: 1, stdin: "given\\n"}}
  - {{run: [{HOSTING}, globals], ranks: 4}}
  - {{run: [{PROGRAMS}/objects], ranks: 2, node: 1}}
  - {{run: [{HOSTING}, ends, MPI_Abort], ranks: 2, exit: 7, after: first}}
expect:
  output: {{contains: [0 read given, sum c, last words]}}
""")
    weft(tmp_path, "run", path)


@pytest.mark.parametrize("call", ["flock", "lockf", "fcntl"])
def test_file_locks_keep_ranks_apart(tmp_path, call):
    assert host(tmp_path, "locks", call, "count").json["runs"][0]["exact"]
    assert (tmp_path / "count").read_text() == "3"


@pytest.mark.parametrize("case", ["semaphore", "mutex", "rwlock", "condition", "timed_condition", "futex", "greedy"])
def test_locks_in_shared_memory_keep_ranks_apart(tmp_path, case):
    done = host(tmp_path, case, program=PROGRAMS / "sharing")
    assert done.stdout == "3\n" and done.json["runs"][0]["exact"]


@pytest.mark.parametrize("case", ["child", "signals"])
def test_a_child_or_a_signal_may_end_a_wait(tmp_path, case):
    host(tmp_path, case, program=PROGRAMS / "sharing", ranks=1)


def test_a_lock_that_is_never_released_is_a_deadlock(tmp_path):
    failure = host(tmp_path, "stuck", program=PROGRAMS / "sharing", ranks=2, status=1).json["runs"][0]["failure"]
    assert failure["kind"] == "deadlock" and "trying a lock" in failure["message"]


def test_waiting_for_a_lock_held_outside_takes_no_simulated_time(tmp_path):
    free = host(tmp_path, "locks", "flock", "free").json["runs"][0]
    with open(tmp_path / "held", "w") as file:
        fcntl.flock(file, fcntl.LOCK_EX)
        threading.Timer(1, fcntl.flock, [file, fcntl.LOCK_UN]).start()
        contended = host(tmp_path, "locks", "flock", "held").json["runs"][0]
    assert contended["exact"] and contended["digest"] == free["digest"]


def test_a_long_loop_that_reads_the_clock_is_no_deadlock(tmp_path):
    host(tmp_path, "times_each_step", ranks=1)
