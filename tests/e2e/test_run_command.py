"""`weft run` and `weft check`: verdicts, expectations, result files and exit statuses."""
import json
import resource
import signal
import xml.etree.ElementTree as ElementTree

import pytest
from harness import LIBRARY, ROOT, WEFT, run, scenario, weft

SMALL = "traffic: [fragment: {name: few, from: 0, to: 1, count: 3}]\n"
STUCK = "traffic: [p2p: {steps: [receive: {rank: 0, from: 1, tag: 7}]}]\n"


def run_text(folder, text, *arguments, **options):
    return weft(folder, "run", scenario(folder, text), *arguments, **options)


def printing(words):
    return f"programs: [run: [printf, {json.dumps(words)}]]\n"


def test_a_deadlock_says_what_each_rank_waits_for(tmp_path):
    done = run_text(tmp_path, STUCK, status=1)
    assert done.json["runs"][0]["failure"]["kind"] == "deadlock"
    assert "error: deadlock at " in done.stdout
    assert "\n  rank 0 waits to receive from rank 1, tag 7" in done.stdout
    assert "\n  rank 1 waits at the shutdown gate" in done.stdout


@pytest.mark.parametrize("text, kind", [
    (STUCK, "deadlock"),
    ("traffic: [fragment: {from: 0, to: 1, size: 8MiB}]\nnetwork: {bandwidth: 1Gbps}\n", "timeout"),
    ("traffic: [fragment: {from: 0, to: 1, start: 1h}]\n", "timeout"),
])
def test_a_short_limit_still_tells_a_deadlock_from_a_timeout(tmp_path, text, kind):
    done = run_text(tmp_path, text + "expect: {finish_within: 1ms}", status=1)
    assert done.json["runs"][0]["failure"]["kind"] == kind


def test_start_and_after_order_items(tmp_path):
    def end_ns(*orders):
        items = "".join(f"- fragment: {{from: {2 * n}, to: {2 * n + 1}, count: 11, interval: 1ms, {order}}}\n"
                        for n, order in enumerate(orders))
        return run_text(tmp_path, "nodes: 6\ntraffic:\n" + items).json["runs"][0]["virtual_time_ns"]

    assert end_ns("name: a", "name: b", "name: c") == pytest.approx(10e6, rel=0.02)
    assert end_ns("name: a", "name: b, start: 5ms", "after: [a, b]") == pytest.approx(25e6, rel=0.02)
    assert end_ns("name: a", "name: b", "after: a, start: 30ms") == pytest.approx(40e6, rel=0.02)


@pytest.mark.parametrize("expect, complaint", [
    ("counters: {fragment.messages_delivered: {min: 4}}", "is 3, but should be at least 4"),
    ("counters: {fragment.bytes_delivered: 1..23B}", "is 24, but should be at most 23"),
    ("counters: {qos.resends: 1}", "counter qos.resends is 0"),
    ("probes: [fragment.send_recalled]", "probe fragment.send_recalled is 0"),
    ("traffic: {few: {latency_max: {max: 1ns}}}", "few latency_max is"),
    ("traffic: {few: {throughput: {min: 1Tbps}}}", "should be at least 1.000 Tbps"),
    ("digest: 0123456789ABCDEF", "but should be 0123456789abcdef"),
    ("output: hello", "does not contain 'hello'"),
    ("output: {matches: a+}", "does not match 'a+'"),
    ("failure: deadlock", "should have failed with 'deadlock'"),
])
def test_an_unmet_expectation_fails(tmp_path, expect, complaint):
    failure = run_text(tmp_path, f"{SMALL}expect: {{{expect}}}", status=1).json["runs"][0]["failure"]
    assert failure["kind"] == "expectation" and complaint in failure["message"]


def test_timings_and_the_digest_bind_only_seed_0(tmp_path):
    digest = run_text(tmp_path, SMALL).json["runs"][0]["digest"]
    run_text(tmp_path, f"{SMALL}seeds: 3\nexpect: {{digest: '{digest}', traffic: {{few: {{duration: 0..20us}}}}}}")


def test_output_is_judged_and_shown_only_when_wanted(tmp_path):
    text = printing(r"one\ntook 12 us\n") + r"expect: {output: {contains: one, matches: '^took \d+ us$'}}"
    assert "took" not in run_text(tmp_path, text).stdout
    assert "  | took 12 us\n" in run_text(tmp_path, text, "--verbose").stdout
    assert "  | took 12 us\n" in run_text(tmp_path, text, "--set", "expect.output=two", status=1).stdout


def test_another_failure_than_the_expected_one_stands(tmp_path):
    for failure in ("corruption", "{kind: deadlock, matches: tag 8}"):
        done = run_text(tmp_path, f"{STUCK}expect: {{failure: {failure}}}", status=1)
        assert done.json["runs"][0]["failure"]["kind"] == "deadlock"


def test_a_known_failure_is_a_skip_until_it_is_fixed(tmp_path):
    known = "known_failure: {kind: deadlock, matches: tag 7}\nseeds: 2\n"
    assert run_text(tmp_path, STUCK + known).json["summary"] == {"runs": 3, "passed": 0, "failed": 0, "skipped": 3}
    assert "--strict allows no skip" in run_text(tmp_path, STUCK + known, "--strict", status=1).stdout
    assert "remove known_failure" in run_text(tmp_path, SMALL + known, status=1).stdout
    run_text(tmp_path, SMALL + known, "--seed", 1)


def test_seeds_stop_at_the_first_failure(tmp_path):
    assert run_text(tmp_path, STUCK + "seeds: 5", status=1).json["summary"]["runs"] == 1
    assert run_text(tmp_path, SMALL + f"seed: {2**64 - 1}").json["runs"][0]["seed"] == str(2**64 - 1)


def test_strict_fails_a_run_that_never_used_the_device(tmp_path):
    assert "warning: " in run_text(tmp_path, printing("x")).stdout
    run_text(tmp_path, printing("x"), "--strict", status=1)


def test_folders_are_searched_in_order_and_one_failure_stops_nothing(tmp_path):
    folder = tmp_path / "mes scénarios"
    (folder / "b").mkdir(parents=True)
    for name, text in {"c.YML": SMALL, "b/it's.yaml": STUCK, "a.yaml": SMALL, ".#a.yaml": "?", "a.txt": "?"}.items():
        scenario(folder, text, name)
    done = weft(tmp_path, "run", folder, status=1)
    assert [(entry["scenario"], entry["status"]) for entry in done.json["runs"]] == [
        ("a", "pass"), ("it's", "fail"), ("c", "pass")]
    assert done.stdout.endswith("2 passed, 1 failed\n")
    again = run("sh", "-c", done.json["runs"][1]["failure"]["command"], cwd=tmp_path, status=1)
    assert done.json["runs"][1]["digest"] in again.stdout


def test_with_adds_faults_and_merges_maps(tmp_path):
    extra = scenario(tmp_path, "network: {latency: 1ms}\ntraffic: {fragment: {from: 1, to: 0}}", "extra.yaml")
    entry = run_text(tmp_path, SMALL + "network: {bandwidth: 1Gbps}", "--with", extra).json["runs"][0]
    assert entry["counters"]["fragment.messages_delivered"] == 4
    assert entry["virtual_time_ns"] > 4e6
    extra.write_text(printing("x"))
    assert "cannot have 'programs'" in run_text(tmp_path, SMALL, "--with", extra, status=2).stderr


def test_a_program_gets_its_words_and_streams_untouched(tmp_path):
    words = ["${HOME}", "$${x}", "a 'b' \"c\" \\", "", "null", "--seed", "é\t#", "a \x85 \u2028 \u2029 b\n"]
    done = weft(tmp_path, "run", "-n", 1, "sh", "-c", 'cat; printf "<%s>" "$@"', "sh", *words, input="in\n")
    assert done.stdout == "in\n" + "".join(f"<{word}>" for word in words)
    assert "PASS sh" in done.stderr


def test_a_platform_file_replaces_the_network(tmp_path):
    platform = LIBRARY / "network" / "two-racks.xml"
    entry = run_text(tmp_path, "nodes: 3\nnetwork: {latency: 1ns}\ntraffic: [fragment: {from: 0, to: 2}]",
                     "--platform", platform).json["runs"][0]
    assert entry["traffic"][0]["duration_ns"] > 21_000


def test_a_run_that_takes_too_long_is_no_verdict(tmp_path):
    done = run_text(tmp_path, "traffic: [fragment: {from: 0, to: 1, count: 1e9}]", "--timeout", "50ms",
                    "--junit", "junit.xml", status=3)
    assert "more than 50ms of real time" in done.stderr
    assert done.json["summary"] == {"runs": 1, "passed": 0, "failed": 0, "skipped": 1, "errors": 1}
    assert ElementTree.parse(tmp_path / "junit.xml").find("testsuite/testcase/error") is not None


def test_junit_is_well_formed_whatever_a_program_prints(tmp_path):
    scenario(tmp_path, "name: <a> & \"b\"\nexpect: {output: no}\n" + printing(r"]]><x>\001\377\0\357\277\277end"), "a.yaml")
    scenario(tmp_path, STUCK + "known_failure: deadlock", "b.yaml")
    scenario(tmp_path, SMALL + "seed: 4", "c.yaml")
    weft(tmp_path, "run", ".", "--junit", "made/for/it.xml", status=1)
    suite = ElementTree.parse(tmp_path / "made/for/it.xml").find("testsuite")
    assert [suite.get(key) for key in ("tests", "failures", "errors", "skipped")] == ["3", "1", "0", "1"]
    failed, skipped, passed = suite
    assert failed.get("name") == '<a> & "b"' and failed.find("failure").get("type") == "expectation"
    assert "replay: " in failed.find("failure").text
    assert failed.find("system-out").text == "]]><x>?\ufffd\ufffd\ufffdend"
    assert skipped.find("skipped") is not None and passed.get("name") == "c (seed 4)"


def test_results_can_go_to_standard_output(tmp_path):
    done = run(WEFT, "run", scenario(tmp_path, SMALL), "--json", "-", "--trace", "trace.txt", cwd=tmp_path)
    assert json.loads(done.stdout)["version"] == 1 and "PASS" in done.stderr
    assert "rank 1" in (tmp_path / "trace.txt").read_text()


@pytest.mark.parametrize("option", ["--json", "--junit", "--trace"])
def test_a_file_that_cannot_be_written_is_status_3(tmp_path, option):
    path = scenario(tmp_path, SMALL)
    assert "cannot write" in run(WEFT, "run", path, option, path / "x", cwd=tmp_path, status=3).stderr
    assert "No space left" in run(WEFT, "run", path, option, "/dev/full", cwd=tmp_path, status=3).stderr


@pytest.mark.parametrize("option", ["--json", "--trace", "--pcap"])
def test_a_full_disk_leaves_the_earlier_result(tmp_path, option):
    def little_room():
        signal.signal(signal.SIGXFSZ, signal.SIG_IGN)
        resource.setrlimit(resource.RLIMIT_FSIZE, (8000, resource.getrlimit(resource.RLIMIT_FSIZE)[1]))

    path = scenario(tmp_path, SMALL)
    (tmp_path / "old.json").write_text("earlier")
    done = run(WEFT, "run", *[path] * 12, option, "old.json", cwd=tmp_path, status=3, preexec_fn=little_room)
    assert done.stderr.count("error") == 1 and "File too large" in done.stderr and "12 passed" in done.stdout
    assert (tmp_path / "old.json").read_text() == "earlier"
    assert sorted(entry.name for entry in tmp_path.iterdir()) == ["old.json", "scenario.yaml"]


def test_a_folder_that_cannot_be_made_gives_its_own_reason(tmp_path):
    done = run(WEFT, "run", scenario(tmp_path, SMALL), "--json", "x" * 300 + "/a.json", cwd=tmp_path, status=3)
    assert "too long" in done.stderr


def test_lost_verdicts_are_no_success(tmp_path):
    done = run("sh", "-c", '"$@" >/dev/full', "sh", WEFT, "run", scenario(tmp_path, SMALL), cwd=tmp_path, status=3)
    assert "cannot write to standard output" in done.stderr


def test_a_programs_words_arrive_as_typed(tmp_path):
    words = ["", "~", "null", "<<", "a: b", " #c ", "'\"\\", "${HOME}", "$${x}", "é\u0085\u2028\U0001f600", "\t\x01\n", "-n"]
    done = run(WEFT, "run", "-np", 1, "printf", "[%s]", *words, cwd=tmp_path)
    assert done.stdout == "".join(f"[{word}]" for word in words)


PROLOGUE = "<?xml version='1.0'?>\n<!DOCTYPE platform SYSTEM 'https://simgrid.org/simgrid.dtd'>\n"
PLATFORM = PROLOGUE + """<platform version="4.1">
<cluster id="c" prefix="h" suffix="" radical="0-3" speed="1Gf" bw="100Gbps" lat="1us"/></platform>"""


@pytest.mark.parametrize("right, wrong, complaint", [
    (PROLOGUE, "", "starts with <?xml"),
    ("speed", "sped", ":4: Invalid XML"),
    ("0-3", "0", "the run needs 2"),
    ("100Gbps", "0Gbps", "no bandwidth"),
    ("1us", "-1us", "negative latency"),
])
def test_a_bad_platform_gets_one_line(tmp_path, right, wrong, complaint):
    (tmp_path / "p.xml").write_text(PLATFORM.replace(right, wrong))
    done = weft(tmp_path, "run", scenario(tmp_path, SMALL), "--platform", "p.xml", status=2)
    assert done.stderr.startswith(f"error: {tmp_path}/p.xml") and done.stderr.count("\n") == 1
    assert complaint in done.stderr


@pytest.mark.parametrize("command", ["run", "check"])
@pytest.mark.parametrize("text, complaint", [
    ("version: 2\nfuture: 1", "use a newer weft"),
    ("nodes: x", "scenario.yaml:1:8: error: "),
    (SMALL + "expect: {probes: [fragment.send_recaled]}", "did you mean 'fragment.send_recalled'"),
    (SMALL + "network: {platform: {content: '<platform'}}", "scenario.yaml:2:"),
    ("programs: [run: [./missing]]", "missing"),
])
def test_bad_input_is_status_2_and_writes_no_result(tmp_path, command, text, complaint):
    results = ["--json", "result.json"] if command == "run" else []
    done = run(WEFT, command, scenario(tmp_path, text), *results, cwd=tmp_path, status=2)
    assert complaint in done.stderr and done.stdout == ""
    assert [entry.name for entry in tmp_path.iterdir()] == ["scenario.yaml"]


def test_check_reports_every_file(tmp_path):
    for name, text in {"a.yaml": "nodes: 0", "b.yaml": STUCK, "c.yaml": "node: 1"}.items():
        scenario(tmp_path, text, name)
    done = run(WEFT, "check", ".", cwd=tmp_path, status=2)
    assert done.stdout == "OK ./b.yaml\n" and done.stderr.count(": error: ") == 2


@pytest.mark.parametrize("arguments, complaint", [
    ([], "Usage: weft COMMAND"),
    (["rnu"], "did you mean 'run'"),
    (["run"], "give scenario files"),
    (["run", "."], "has no .yaml file"),
    (["run", "absent.yaml"], "No such file"),
    (["run", "/bin/true"], "weft run -n RANKS -- /bin/true"),
    (["run", "--frobnicate", "a.yaml"], "unrecognized option"),
    (["run", "--seed", "-1", "a.yaml"], "is negative"),
    (["run", "--timeout", "soon", "a.yaml"], "not a duration"),
    (["run", "--backend", "tcp", "a.yaml"], "'sim' or 'verbs'"),
    (["run", "--json", "", "a.yaml"], "need a path"),
    (["run", "-n", "0", "true"], "-n must be from 1"),
    (["run", "--", "true"], "for a program, write -n"),
    (["run", "-n", "1", "echo", "\udce9"], "word 2 of the program's command is not UTF-8"),
    (["--backend", "verbs", "run"], "a command must come before"),
    (["run", "-n", "2"], "needs a program"),
    (["run", "a.yaml", "-n", "2"], "cannot be used with scenario files"),
])
def test_bad_usage_is_status_2(tmp_path, arguments, complaint):
    assert complaint in run(WEFT, *arguments, cwd=tmp_path, status=2).stderr


def test_the_documented_scenarios_pass(tmp_path):
    blocks = (ROOT / "docs" / "scenarios.md").read_text().split("```yaml\n")[1:]
    assert len(blocks) >= 3
    for number, block in enumerate(blocks):
        scenario(tmp_path, block.split("```")[0], f"{number}.yaml")
    (tmp_path / "trace.csv").write_text(
        (ROOT / "docs" / "scenarios.md").read_text().split("```csv\n")[1].split("```")[0])
    assert weft(tmp_path, "run", ".").stdout.count("PASS") == len(blocks)
