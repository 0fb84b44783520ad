"""The rules of the scenario's `programs` key, and of `weft run -n`."""
import os

import pytest

from harness import scenario, weft
from hosted import CASES, failure, only, programs


def shell(script, **keys):
    return {"run": ["sh", "-c", script], **keys}


def output_of(folder, *items, status=0, **keys):
    done = weft(folder, "run", "--verbose", programs(folder, *items, **keys), status=status)
    return [line[4:] for line in done.stdout.splitlines() if line.startswith("  | ")]


def test_ranks_get_their_place_and_only_the_first_gets_input(tmp_path):
    done = weft(tmp_path, "run", "-n", 3, "--", "sh", "-c",
                'echo ${WEFT_RANK}/$WEFT_SIZE $(uname -n) $(cat) $PWD; echo warning >&2', input="text")
    assert sorted(done.stdout.splitlines()) == [
        f"0/3 n0 text {tmp_path}", f"1/3 n1 {tmp_path}", f"2/3 n2 {tmp_path}"]
    assert done.stderr.count("warning\n") == 3


def test_large_output_arrives_whole(tmp_path):
    done = weft(tmp_path, "run", "-n", 1, "--", "dd", "if=/dev/zero", "bs=1M", "count=2", "status=none")
    assert done.stdout == "\0" * (2 << 20)


def test_variables_folder_files_and_input(tmp_path):
    (tmp_path / "data").mkdir()
    (tmp_path / "data" / "inner").write_text("nested\n")
    (tmp_path / "tool").write_text('#!/bin/sh\necho "$@" $GREETING; ls; cat data/inner -\n')
    (tmp_path / "tool").chmod(0o755)
    lines = output_of(
        tmp_path,
        {"name": "copy", "run": ["${WEFT_TMP}/tool", "${GREETING}", "$${x}", "${y:-z}"],
         "cwd": "${WEFT_TMP}", "env": {"GREETING": "hello ${HOME}"}, "files": ["tool", "data/"],
         "stdin": "typed\n"},
        shell('test "$TMPDIR" = "$WEFT_TMP" && pwd && cat', after="copy", cwd="data",
              stdin="data/inner"))
    greeting = f"hello {os.environ['HOME']}"
    assert lines == [f"{greeting} ${{x}} ${{y:-z}} {greeting}", "data", "tool", "nested", "typed",
                     str(tmp_path / "data"), "nested"]


def test_each_run_has_an_empty_folder_that_is_then_removed(tmp_path):
    temporary = tmp_path / "temporary"
    temporary.mkdir()
    path = programs(tmp_path, shell('cd $WEFT_TMP; test -z "$(ls -A)" && mkdir -p a/b && chmod 0 a'),
                    seeds=2)
    weft(tmp_path, "run", path, env=dict(os.environ, TMPDIR=str(temporary)))
    assert not list(temporary.iterdir())


def test_start_and_after_order_programs(tmp_path):
    stamp = "echo {} $(date +%S)"
    assert output_of(
        tmp_path,
        shell(stamp.format("last"), after=["slow", "late"]),
        shell("sleep 7; " + stamp.format("slow"), name="slow"),
        shell(stamp.format("late"), name="late", start="3s"),
    ) == ["late 03", "slow 07", "last 07"]


@pytest.mark.parametrize("script, wanted, kind", [
    ("exit 3", 3, None), ("kill -ABRT $$", "SIGABRT", None), ("exit 9", "any", None),
    ("false & wait; (exit 4); true", 0, None),
    ("exit 0", 3, "exit"), ("exit 1", 0, "exit"), ("kill -TERM $$", "abrt", "crash")])
def test_only_the_program_itself_is_judged_against_exit(tmp_path, script, wanted, kind):
    done = weft(tmp_path, "run", programs(tmp_path, shell(script, exit=wanted)), status=int(bool(kind)))
    assert not kind or ("was expected" in failure(done, kind)) == bool(wanted)


@pytest.mark.parametrize("item", [shell("sleep 3600; true"), shell("true", start="3600s")])
def test_sleeping_past_the_limit_is_a_timeout(tmp_path, item):
    assert failure(weft(tmp_path, "run", programs(tmp_path, item), status=1), "timeout")


def test_the_first_failure_ends_the_run(tmp_path):
    assert output_of(tmp_path, shell("sleep 2; echo late"), shell("sleep 1; echo early; exit 1"),
                     status=1) == ["early"]


def test_a_connection_waits_for_a_server_that_starts_later(tmp_path):
    assert output_of(tmp_path, {"node": "n1", "run": [CASES, "call"]},
                     {"start": "2s", "run": [CASES, "serve_once"]}) == ["hello"]


def test_a_connection_waits_for_a_sleeping_server_that_a_stall_has_put_behind(tmp_path):
    nap = "sleep 1; exec {} {}"
    assert output_of(tmp_path, shell(nap.format(CASES, "call"), node="n1"),
                     shell(nap.format(CASES, "serve_once"), name="server"),
                     faults=[{"stall": {"who": "server", "nth": 1, "by": "5ms"}}]) == ["hello"]


SERVER = {"name": "server", "service": True, "run": [CASES, "serve"]}
CLIENT = {"node": "n1", "after": "server", "run": [CASES, "call"]}


@pytest.mark.parametrize("cases, killed", [("serve", False), ("ignore_termination,serve", True)])
def test_a_service_is_awaited_and_then_stopped(tmp_path, cases, killed):
    probes = {"programs.service_killed": int(killed)}
    assert output_of(tmp_path, {**SERVER, "run": [CASES, cases]}, CLIENT, CLIENT,
                     expect={"probes": probes}) == ["hello"] * 2


def test_a_service_may_clean_up_on_sigterm(tmp_path):
    service = shell("trap 'echo stopping; exit 1' TERM; while :; do sleep 1; done", service=True)
    assert output_of(tmp_path, service, shell("sleep 5"))[-1] == "stopping"


def test_a_service_that_ends_early_fails_the_run(tmp_path):
    path = programs(tmp_path, shell("sleep 1", service=True), shell("sleep 2"))
    assert "it is a service" in failure(weft(tmp_path, "run", path, status=1), "exit")


def test_a_service_that_never_listens_is_named(tmp_path):
    path = programs(tmp_path, {**SERVER, "run": [CASES, "wait_for_ever"]}, CLIENT)
    assert "waits for server to listen" in failure(weft(tmp_path, "run", path, status=1), "deadlock")


@pytest.mark.parametrize("victim", [{"node": "n0"}, {"process": "server"}])
def test_a_crashed_service_restarts_with_its_wrapper(tmp_path, victim):
    server = {**SERVER, **shell(f"{CASES} serve; exit 1"), "restart": True}
    assert output_of(tmp_path, server, CLIENT, {**CLIENT, "start": "5s"},
                     faults=[{"crash": {**victim, "at": "2s"}}],
                     expect={"probes": {"programs.restarted": 1}}) == ["hello"] * 2


def test_a_victim_is_not_judged_and_a_pause_delays(tmp_path):
    assert output_of(
        tmp_path, shell("sleep 9; exit 1"), shell("sleep 2; date +%S", node="n1"),
        faults=[{"crash": {"node": "n0", "at": "1s"}},
                {"pause": {"node": "n1", "at": "1s", "for": "5s"}}]) == ["06"]


def test_an_unused_device_is_a_warning_that_strict_fails(tmp_path):
    assert "no program opened" in weft(tmp_path, "run", "-n", 1, "--", "true").stderr
    assert only(weft(tmp_path, "run", "--strict", "-n", 1, "--", "true", status=1))["status"] == "fail"


def test_set_and_with_apply_to_a_command(tmp_path):
    extra = scenario(tmp_path, "device: {adapters: 2}\n", "extra.yaml")
    done = weft(tmp_path, "run", "--strict", "--with", extra, "--set", "device.link_layer=roce",
                "-n", 1, "--", "ibv_devinfo")
    assert done.stdout.count("Ethernet") == 2


@pytest.mark.parametrize("items, message", [
    ("- run: []", "names no program"),
    ("- run: no-such-program", "not on PATH"),
    ("- run: true --help", "list of words"),
    ("- run: ./scenario.yaml", "chmod +x"),
    ("- run: /no/such/program", "build it first"),
    ("- run: [true, '${NO_SUCH_VARIABLE}']", "NO_SUCH_VARIABLE is not set"),
    ("- {run: true, cwd: nowhere}", "is not a folder"),
    ("- {run: true, files: nothing}", "cannot read"),
    ("- {run: true, exit: 256}", "from 0 to 255"),
    ("- {run: true, ranks: 2, node: n1}", "do not fit"),
    ("- {run: true, env: {A=B: c}}", "name of a variable"),
    ("- {run: true, service: true}", "not a service"),
    ("- {run: true, service: true, exit: 1}", "not judged"),
    ("- {run: true, name: server}\n- {run: true, after: sever}", "did you mean 'server'"),
    ("- true\n- true\n- {run: false, after: true}", "several programs"),
    ("- {run: true, name: a}\n- {run: true, name: a}", "already called"),
    ("- {run: true, name: a, after: b}\n- {run: true, name: b, after: a}", "could never start"),
])
def test_a_bad_item_is_refused_with_its_line(tmp_path, items, message):
    done = weft(tmp_path, "run", scenario(tmp_path, f"programs:\n{items}\n"), status=2)
    assert message in done.stderr and "scenario.yaml:" in done.stderr and "help: " in done.stderr
