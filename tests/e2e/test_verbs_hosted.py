"""The verbs back end as an unmodified program on the simulated device, so that it is tested without one."""
import json
import shlex
from pathlib import Path

import pytest

from harness import BUILD, LIBRARY, ROOT, WEFT, run, scenario, weft

VERBS = f"{shlex.quote(str(WEFT))} run --backend verbs"
SCENARIOS = ["examples/mixed.yaml", "faults/crashed-receiver.yaml", "faults/lossy-start-up.yaml", "proxy/stdin.yaml",
             "registry/counters.yaml"]


@pytest.fixture(scope="module")
def preload(tmp_path_factory):
    path = tmp_path_factory.mktemp("preload") / "exit_descriptors.so"
    run("cc", "-D_GNU_SOURCE", "-shared", "-fPIC", Path(__file__).with_name("exit_descriptors.c"), "-o", path)
    return path


@pytest.fixture
def shell(tmp_path, preload):
    """Runs a script on a simulated host, checks its exit status, and returns its output and errors."""
    def on_host(script, status=0):
        weft(tmp_path, "run", "-n", 1, "--", "env", f"LD_PRELOAD={preload}", "ASAN_OPTIONS=verify_asan_link_order=0:detect_leaks=0",
             "sh", "-c", f"({script}) >out 2>err; echo $? >status")
        out, err, ended = ((tmp_path / name).read_text() for name in ("out", "err", "status"))
        assert int(ended) == status, out + err
        return out, err
    return on_host


def delivered(results):
    return [{key: count for key, count in entry["counters"].items() if key.endswith("_delivered")}
            for entry in results["runs"]]


def test_scenarios_deliver_what_they_do_in_the_simulator(tmp_path, shell):
    paths = [str(LIBRARY / name) for name in SCENARIOS]
    shell(f"{VERBS} --seed 0 --json verbs.json {shlex.join(paths)}")
    results = json.loads((tmp_path / "verbs.json").read_text())
    assert {(entry["backend"], entry["status"]) for entry in results["runs"]} == {("verbs", "pass")}
    assert delivered(results) == delivered(weft(tmp_path, "run", "--seed", 0, *paths).json)


def test_expectations_are_judged(tmp_path, shell):
    scenario(tmp_path, "traffic: [fragment: {from: 0, to: 1, count: 3}]\n"
                       "expect: {counters: {fragment.messages_delivered: 4}}")
    assert "fragment.messages_delivered" in shell(f"{VERBS} scenario.yaml", status=1)[0]


def test_streams_and_variables_reach_and_leave_the_ranks(shell):
    out, err = shell(f"""echo typed | WORD='a b' {VERBS} -n 2 -- sh -c 'echo "$WEFT_RANK $WORD [$(cat)]"; echo oops >&2'""")
    assert sorted(out.splitlines()) == ["0 a b [typed]", "1 a b []"] and err.count("oops\n") == 2


@pytest.mark.parametrize("source, says", [("docs/runtime/ring.c", "the 3 ranks add up to 3"),
                                          ("tests/bench/mpi/ring.c", "ring")])
def test_a_program_runs_on_the_shared_libraries(tmp_path, shell, source, says):
    # A sanitizer's library works only if it comes before the C library, so the program must name it too.
    sanitizers = [flag for flag in (BUILD / "flags").read_text().split() if flag.startswith("-fsanitize=")]
    run(BUILD / "bin/weftcc", *sanitizers, ROOT / source, "-o", tmp_path / "ring")
    assert says in shell(f"{VERBS} -n 3 -- ./ring 3")[0]


@pytest.mark.parametrize("death, words", [("exit 7", "exited with status 7"), ("kill -SEGV $$", "was killed by signal 11")])
def test_a_rank_that_dies_ends_the_job_and_is_named(shell, death, words):
    out, err = shell(f"{VERBS} -n 2 -- sh -c '[ $WEFT_RANK = 0 ] && sleep 100; echo last words; {death}'", status=1)
    assert f"rank 1 on n1 {words}" in err and out == "last words\n"


def test_signals_are_forwarded_and_ranks_that_ignore_them_are_stopped(shell):
    out, err = shell(f"""{VERBS} -n 2 -- sh -c 'trap "echo heard" USR1; trap "" TERM; while :; do sleep 1 & wait; done' &
        sleep 0.5; kill -USR1 $!; sleep 0.1; kill -TERM $!; wait $!""", status=1)
    assert out == "heard\n" * 2 and "signal 15" in err


def test_named_hosts_are_reached_through_the_agent(tmp_path, shell):
    (tmp_path / "agent").write_text('echo "$1" >>hosts; shift; exec sh -c "$*"\n')
    out, _ = shell(f"{VERBS} --hosts a,b --launch-agent 'sh agent' -n 2 -- echo '$x;'")
    assert out == "$x;\n" * 2 and sorted((tmp_path / "hosts").read_text().split()) == ["a", "b"]


def test_an_agent_that_fails_is_reported(shell):
    _, err = shell(f"{VERBS} --launch-agent 'sh -c \"echo no route >&2; exit 255\"' -n 1 -- true", status=3)
    assert "no route" in err and "proxy n0 exited with status 255" in err
