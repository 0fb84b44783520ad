"""weft explore and weft replay: sweeps, shrinking, replay files and saved scenarios."""
import json
import os
import pty
import signal
import subprocess

import pytest

from harness import ROOT, WEFT, run, scenario, weft

SMALL = """
nodes: 4
traffic:
  - fragment: {from: [0, 1], to: [2, 3], size: 64B, count: 10}
"""

# Passes calmly, and fails once a process has stalled for long.
HURRIED = """
#include <infiniband/verbs.h>
#include <stdio.h>
#include <stdlib.h>
#include <time.h>
static long stall_us(struct ibv_context *context)
{
    struct timespec before, after;
    struct ibv_port_attr port;
    clock_gettime(CLOCK_MONOTONIC, &before);
    ibv_query_port(context, 1, &port);
    clock_gettime(CLOCK_MONOTONIC, &after);
    return (after.tv_sec - before.tv_sec) * 1000000 + (after.tv_nsec - before.tv_nsec) / 1000;
}
int main(int argc, char **argv)
{
    struct ibv_context *context = ibv_open_device(ibv_get_device_list(NULL)[0]);
    long first = stall_us(context);
    long second = stall_us(context);
    if (argc > 1) {
        while (argv[1][0] == 's' && first > 100) {
            first = 101 + (first * 7 + 3) % 1000003;
        }
        return 0;
    }
    if (first > 100 || second > 100) {
        fprintf(stderr, "the %s call took %ld us\\n", first > 100 ? "first" : "second", first + second);
        return 1;
    }
}
"""


@pytest.fixture(scope="module")
def hurried(tmp_path_factory):
    program = tmp_path_factory.mktemp("hurried") / "hurried"
    run("cc", "-g", "-x", "c", "-", "-o", program, "-libverbs", input=HURRIED)
    return program


@pytest.fixture
def replay_file(tmp_path, hurried):
    done = weft(tmp_path, "explore", "-n", 1, "--", hurried, status=1)
    return tmp_path / done.json["runs"][0]["failure"]["replay"]


def test_a_passing_sweep_counts_every_seed_and_lists_none(tmp_path):
    done = weft(tmp_path, "explore", scenario(tmp_path, SMALL), "--seeds", 50, "--verify-determinism")
    assert done.json["summary"] == {"runs": 50, "passed": 50, "failed": 0, "skipped": 0}
    assert done.json["runs"] == []
    assert not (tmp_path / "weft-out").exists()


def test_the_reported_failure_does_not_depend_on_jobs(tmp_path, hurried):
    def outcome(jobs):
        result = weft(tmp_path, "explore", "--jobs", jobs, "--first-seed", 100, "-n", 1, "--",
                      hurried, status=1).json
        (failure,) = result["runs"]
        return result["summary"], failure["seed"], failure["digest"], failure["failure"]

    assert outcome(1) == outcome(5)


def test_keep_going_groups_failures_by_cause(tmp_path, hurried):
    done = weft(tmp_path, "explore", "--seeds", 60, "--keep-going", "-n", 1, "--", hurried, status=1)
    assert done.json["summary"]["runs"] == 60
    assert done.json["summary"]["failed"] == len(done.json["runs"]) > 2
    assert done.stdout.count("FAIL ") == len(list((tmp_path / "weft-out").iterdir())) == 2


def test_keep_going_tells_two_crashes_apart(tmp_path):
    source = HURRIED.replace("    if (argc > 1) {", "    assert(first <= 100);\n    assert(second <= 100);\n    if (0) {")
    (tmp_path / "aborts.c").write_text(source)
    run("cc", "-g", "-include", "assert.h", "aborts.c", "-o", "aborts", "-libverbs", cwd=tmp_path)
    done = weft(tmp_path, "explore", "--seeds", 60, "--keep-going", "-n", 1, "--", "./aborts", status=1)
    assert done.stdout.count("FAIL ") == 2


def test_a_pin_that_misses_is_a_warning(tmp_path, hurried):
    text = f"""programs: [{{name: p, run: [{hurried}]}}]
faults: [stall: {{who: p, before: ibv_query_port, in: %s, optional: true}}]"""
    assert weft(tmp_path, "run", scenario(tmp_path, text % "stall_us"), status=1).json["runs"][0]["failure"]["kind"] == "exit"
    path = scenario(tmp_path, text % "renamed")
    assert "touched nothing" in weft(tmp_path, "run", path).json["runs"][0]["warnings"][0]
    weft(tmp_path, "run", "--strict", path, status=1)


def test_shards_divide_the_seeds(tmp_path, hurried):
    def failing(*options):
        result = weft(tmp_path, "explore", "--seeds", 31, "--keep-going", *options, "-n", 1, "--",
                      hurried, status=None).json
        return result["summary"]["runs"], {entry["seed"] for entry in result["runs"]}

    (first, second), (runs, seeds) = [failing("--shard", f"{k}/2") for k in (1, 2)], failing()
    assert (first[0], second[0], runs) == (16, 15, 31)
    assert first[1] | second[1] == seeds and not first[1] & second[1]


def test_a_run_that_spins_costs_one_seed(tmp_path, hurried):
    failing = weft(tmp_path, "explore", "-n", 1, "--seeds", 20, "--keep-going", "--", hurried, status=1)
    seed = next(int(entry["seed"]) for entry in failing.json["runs"] if "first" in entry["output"])
    done = weft(tmp_path, "explore", "--first-seed", seed, "--seeds", 3, "--timeout", "2s", "-n", 1,
                "--", hurried, "spin", status=3)
    assert done.json["summary"]["runs"] == 3
    assert done.json["summary"]["passed"] >= 1
    assert "--timeout" in done.stdout + done.stderr


def test_runs_that_disturb_each_other_are_no_finding(tmp_path):
    # The first run ever made fails, and leaves a file that lets the rest pass.
    done = weft(tmp_path, "explore", "--seeds", 4, "-j2", "-n", 1, "--", "sh", "-c",
                "! mkdir once 2>/dev/null")
    assert "going on with one job" in done.stderr
    assert done.json["summary"]["passed"] == 4


def test_a_failure_that_never_repeats_is_still_reported(tmp_path):
    done = weft(tmp_path, "explore", "--seeds", 1, "-j1", "-n", 1, "--", "sh", "-c",
                "if rmdir odd 2>/dev/null; then exit 0; fi; mkdir odd; exit 1",
                status=1)
    assert done.json["runs"][0]["exact"] is False


def test_verify_determinism_shows_the_first_event_that_differs(tmp_path):
    done = weft(tmp_path, "run", "--verify-determinism", "-n", 1, "--", "sh", "-c",
                "mkdir once 2>/dev/null || sleep 1", status=1)
    assert "The first event that differs is number" in done.json["runs"][0]["failure"]["message"]


def test_time_ends_a_sweep(tmp_path):
    done = weft(tmp_path, "explore", scenario(tmp_path, SMALL), "--time", "200ms")
    assert done.json["summary"]["passed"] == done.json["summary"]["runs"] > 0


@pytest.mark.parametrize("send", [os.kill, os.killpg], ids=["alone", "as a terminal does"])
def test_a_terminal_gets_progress_and_an_interrupt_keeps_the_results(tmp_path, send):
    controller, terminal = pty.openpty()
    with subprocess.Popen([WEFT, "explore", scenario(tmp_path, SMALL), "--time", "10min", "--json",
                           "result.json"], cwd=tmp_path, stdout=terminal, stderr=terminal,
                          start_new_session=True) as child:
        shown = b""
        while shown.count(b"a second") < 3 or shown.count(b": 0 runs") == shown.count(b"a second"):
            shown += os.read(controller, 4096)
        send(child.pid, signal.SIGINT)
        assert child.wait(timeout=60) == 3
    result = json.loads((tmp_path / "result.json").read_text())
    assert result["summary"]["passed"] > 0 and result["sweeps"][0]["interrupted"]


def test_a_known_failure_is_a_skip_until_no_seed_shows_it(tmp_path, hurried):
    text = f"programs: [{{run: [{hurried}%s]}}]\nknown_failure: {{kind: exit}}\n"
    shown = weft(tmp_path, "explore", scenario(tmp_path, text % ""), "--seeds", 30)
    assert shown.json["summary"]["skipped"] > 0 and shown.json["summary"]["failed"] == 0
    fixed = weft(tmp_path, "explore", scenario(tmp_path, text % ", fixed"), "--seeds", 5, status=1)
    assert "remove known_failure" in fixed.json["runs"][0]["failure"]["message"]


def test_failing_each_call_finds_an_unchecked_one_and_names_leaks(tmp_path):
    run("cc", "-g", ROOT / "docs" / "tutorial" / "echo.c", "-o", tmp_path / "echo", "-libverbs")
    done = weft(tmp_path, "explore", "--fail-calls", "-n", 1, "--", "./echo", status=1)
    assert "had a verbs call fail in ibv_req_notify_cq" in done.json["runs"][0]["failure"]["message"]
    assert done.json["summary"]["passed"] >= 10
    assert "leaked 1 " in done.stdout
    (sweep,) = done.json["sweeps"]
    assert sweep["fail_calls"] and not {"seeds", "first_seed"} & set(sweep)
    weft(tmp_path, "replay", done.json["runs"][0]["failure"]["replay"], status=1)


def test_run_leaves_a_replay_file_too(tmp_path):
    path = scenario(tmp_path, SMALL + "faults: [drop: {probability: 0.1}]\n"
                                      "expect: {counters: {fragment.messages_delivered: 0}}")
    (ran,) = weft(tmp_path, "run", path, "--seed", 7, status=1).json["runs"]
    path.unlink()
    (replayed,) = weft(tmp_path, "replay", ran["failure"]["replay"], status=1).json["runs"]
    assert replayed["digest"] == ran["digest"]


def test_a_changed_program_is_neither_a_failure_nor_a_fix(tmp_path, hurried, replay_file):
    recording = json.loads(replay_file.read_text())
    recording["choices"][0]["index"] += 1000
    replay_file.write_text(json.dumps(recording))
    done = weft(tmp_path, "replay", replay_file, status=3)
    assert "Now, that point is never reached" in done.stderr
    assert "They differ by the recording's" in done.stderr


def test_a_replay_file_survives_an_editor(tmp_path, replay_file):
    replay_file.write_bytes(b"\xef\xbb\xbf" + replay_file.read_bytes().replace(b"\n", b"\r\n"))
    assert "stalled" in weft(tmp_path, "replay", replay_file, status=1).stdout


@pytest.mark.parametrize("change, complaint", [
    ({"version": 2}, "use a newer weft"),
    ({"format": "other"}, "not a replay file"),
    ({"seed": "x"}, "damaged"),
    ({"choices": [{"actor": "a"}]}, "damaged"),
    ({"landmarks": 3}, "damaged"),
    ({"scenario": {}}, "folder"),
])
def test_a_bad_replay_file_is_refused(tmp_path, replay_file, change, complaint):
    replay_file.write_text(json.dumps(json.loads(replay_file.read_text()) | change))
    assert complaint in weft(tmp_path, "replay", replay_file, status=2).stderr


@pytest.mark.parametrize("options", [["--seeds", "0"], ["--shard", "3/2"], ["--shard", "2"], ["-j0"],
                                     ["--seed", "3"]])
def test_bad_options_are_refused(tmp_path, options):
    weft(tmp_path, "explore", scenario(tmp_path, SMALL), *options, status=2)
