"""The `faults` key: timing, aiming, idle faults, unmodified programs and bad input."""
import re

import pytest

from harness import ROOT, scenario, weft

STREAM = "traffic: [fragment: {from: 0, to: 1, count: 100, interval: 10us}]\n"
PINGPONG = """programs:
  - {name: server, node: n0, run: [ibv_rc_pingpong, --iters, 50]}
  - {name: client, node: n1, start: 1ms, run: [ibv_rc_pingpong, --iters, 50, n0]}
"""


def run(folder, *faults, workload=STREAM, status=0, options=()):
    text = workload + "faults:\n" + "".join(f"  - {fault}\n" for fault in faults)
    done = weft(folder, "run", scenario(folder, text), "--trace", "trace", *options, status=status)
    done.run = done.json["runs"][0] if done.json else None
    return done


def times_us(folder, event):
    lines = (folder / "trace").read_text().splitlines()
    return [float(line.split()[0]) for line in lines if f" {event} " in line]


def test_a_fault_lasts_and_recurs_as_written_from_the_gate(tmp_path):
    done = run(tmp_path, "delay: {by: 1us, at: 100us, for: 50us, every: 200us, times: 3}")
    gate = times_us(tmp_path, "job.open")[0]
    assert [round(time - gate) for time in times_us(tmp_path, "fault.begin")] == [100, 300, 500]
    assert [round(time - gate) for time in times_us(tmp_path, "fault.end")] == [150, 350, 550]
    assert done.run["counters"]["faults.fired"] >= 15


def test_an_aimed_fault_counts_events_after_at_and_adds_its_delay(tmp_path):
    run(tmp_path, "pause: {for: 1us, at: 195us, when: {event: fragment.match, nth: 3, delay: 2us}}")
    assert times_us(tmp_path, "fault.begin") == [pytest.approx(times_us(tmp_path, "fragment.match")[22] + 2)]


@pytest.mark.parametrize("when", [
    "{probe: fragment.explicit_credit, rank: 1}",
    "{event: job.pass, where: {gate: start-up, status: ok}, node: n1}",
    "{event: registry.execute, where: {process: launcher, command: ARRIVE}}",
    "{event: device.send, where: {op: send}, process: proxy}",
])
def test_a_pause_without_a_victim_stops_the_source_of_its_event(tmp_path, when):
    done = run(tmp_path, f"pause: {{for: 5ms, when: {when}}}")
    assert done.run["counters"]["faults.fired"] == 1
    assert done.run["virtual_time_ns"] > 5_000_000


def test_jitter_and_chance_follow_the_seed(tmp_path):
    begins = []
    for seed in 0, 1, 0:
        run(tmp_path, "pause: {rank: 1, for: 1us, jitter: 500us}",
            "pause: {rank: 0, for: 1us, probability: 0}", options=["--seed", seed])
        begins += [time - times_us(tmp_path, "job.open")[0] for time in times_us(tmp_path, "fault.begin")]
    assert len(begins) == 3 and begins[0] == begins[2] != begins[1] and max(begins) <= 500


@pytest.mark.parametrize("page", ["faults.md", "runtime/registry.md"])
def test_the_manuals_example_passes(tmp_path, page):
    example = re.search(r"```yaml\n(.*?)```", (ROOT / "docs" / page).read_text(), re.S)[1]
    weft(tmp_path, "run", scenario(tmp_path, example))


def test_skip_and_count_bound_a_fault(tmp_path):
    done = run(tmp_path, "duplicate: {traffic: connections, from: n0, skip: 90, count: 7}")
    assert done.run["counters"]["faults.fired"] == 7


def test_degradations_of_one_link_add_up_and_end_apart(tmp_path):
    bulk = "traffic: [fragment: {from: 0, to: 1, size: 10MB}]\n"
    done = run(tmp_path, "degrade: {node: n1, bandwidth: 10Gbps}",
               "degrade: {node: n1, fraction: 5%, for: 4ms}", workload=bulk)
    assert done.run["virtual_time_ns"] == pytest.approx(10e6, rel=0.03)


@pytest.mark.parametrize("fault, reason", [
    ("link_down: {node: n1, at: 1s, for: 1us", "the run ended before it began"),
    ("crash: {when: {event: fragment.match, nth: 101}", "number 101 of fragment.match, and saw 100"),
    ("fail_call: {call: ibv_create_srq, skip: 5", "it skipped 2, and no more came"),
    ("inject: {message: fragment.fin, truncate: 1", "nothing that it names came by"),
    ("inject: {message: fragment, alter: 5000", "nothing that it names came by"),
])
def test_an_idle_fault_fails_seed_zero_unless_optional(tmp_path, fault, reason):
    failure = run(tmp_path, fault + "}", status=1).run["failure"]
    assert failure["kind"] == "expectation" and reason in failure["message"]
    run(tmp_path, fault + "}", options=["--seed", 1])
    assert run(tmp_path, fault + ", optional: true}").run["counters"]["faults.fired"] == 0


@pytest.mark.parametrize("workload", [
    "traffic: [p2p: {steps: [receive: {rank: 0, from: 1}]}]\nexpect: {failure: deadlock}\n",
    "programs: [{run: ['false']}]\nexpect: {failure: exit}\n",
])
def test_an_expected_failure_does_not_excuse_an_idle_fault(tmp_path, workload):
    fault = "crash: {node: n1, when: {event: fragment.send, nth: 900}"
    failure = run(tmp_path, fault + "}", workload=workload, status=1).run["failure"]
    assert failure["kind"] == "expectation" and "touched nothing" in failure["message"]
    run(tmp_path, fault + "}", workload=workload, options=["--seed", 1])
    run(tmp_path, fault + ", optional: true}", workload=workload)


def test_a_program_is_named_as_the_scenario_names_it(tmp_path):
    assert "did you mean 'server'" in run(tmp_path, "crash: {process: servr}", workload=PINGPONG, status=2).stderr
    namesakes = "programs: [{run: [sleep, 1]}, {node: n1, run: [sleep, 1]}]\n"
    done = run(tmp_path, "pause: {process: sleep, at: 1ms, for: 1ms}", workload=namesakes)
    assert done.run["counters"]["faults.fired"] == 2


@pytest.mark.parametrize("fault, workload, noted", [
    ("crash: {rank: all, at: 10us}", STREAM, True),
    ("crash: {process: proxy, node: n1, at: 10us}", "traffic: [proxy: {from: 1, size: 64KiB, count: 20}]\n", True),
    ("crash: {rank: 1, at: 1h, optional: true}", STREAM, False),
])
def test_a_crash_that_may_have_cost_traffic_is_noted(tmp_path, fault, workload, noted):
    done = run(tmp_path, fault, workload=workload)
    assert ("undelivered" in done.stdout + done.stderr) == noted
    done = run(tmp_path, fault, workload=workload + "expect: {counters: {faults.fired: {max: 9}}}\n")
    assert "undelivered" not in done.stdout + done.stderr
    assert any("undelivered" in note for note in done.run.get("notes", [])) == noted


def test_a_failed_adapter_ends_the_job_with_an_error(tmp_path):
    done = run(tmp_path, "device_down: {node: n1, at: 100us}", status=1)
    assert done.run["failure"]["kind"] in ("exit", "crash")


@pytest.mark.parametrize("fault, complaint", [
    ("fail_call: {call: ibv_reg_mr, process: client}", "Couldn't register MR"),
    ("fail_call: {call: verbs, errno: eio, process: server}", "Failed to get IB devices list"),
    ("fail_completion: {status: IBV_WC_RETRY_EXC_ERR, node: n1, skip: 9}", "transport retry counter"),
    ("fail_completion: {status: loc_len_err, queue: recv, process: server}", "local length error"),
    ("async_event: {node: n0, event: qp_fatal, when: {event: device.complete, nth: 9}}", "Failed status"),
])
def test_faults_reach_the_error_paths_of_unmodified_programs(tmp_path, fault, complaint):
    done = run(tmp_path, fault, workload=PINGPONG, status=1)
    assert done.run["failure"]["kind"] == "exit"
    assert complaint in done.stdout + done.stderr


@pytest.mark.parametrize("event", ["device.post_send", "device.deliver"])
def test_a_program_is_paused_at_its_own_or_its_queue_pairs_event(tmp_path, event):
    done = run(tmp_path, f"pause: {{for: 1s, when: {{event: {event}, process: client, nth: 9}}}}",
               workload=PINGPONG)
    assert done.run["counters"]["faults.fired"] == 1 and done.run["virtual_time_ns"] > 1e9


def test_programs_can_be_paused_and_crashed(tmp_path):
    sleepers = "programs: [{name: a, run: [sleep, 1]}, {name: ab, run: [sleep, 9]}]\n"
    done = run(tmp_path, "pause: {process: a, at: 1ms, for: 2s}", "crash: {process: ab, at: 1ms}",
               workload=sleepers)
    assert done.run["counters"]["faults.fired"] == 2
    assert done.run["virtual_time_ns"] == pytest.approx(2.001e9, rel=0.001)


@pytest.mark.parametrize("fault, message", [
    ("drop: {from: n0, to: n0}", "never reach the wire"),
    ("drop: {every: 1ms}", "'every' and 'times' go together"),
    ("drop: {every: 1ms, times: 2, for: 1ms}", "before it had ended"),
    ("link_down: {node: n1, count: 2}", "'count' does not apply to link_down"),
    ("crash: {node: n1, for: 1ms}", "'for' does not apply to crash"),
    ("crash: {at: 1ms}", "names no process"),
    ("fail_call: {call: ibv_reg_mr, process: lancher, probability: 50%}", "did you mean 'launcher'"),
    ("crash: {when: {event: fragment.send, process: prxy}}", "did you mean 'proxy'"),
    ("crash: {process: rank 99}", "they go from 'rank 0' to 'rank 1'"),
    ("crash: {when: {event: fragment.send, process: proxy n2}}", "from 'proxy n0' to 'proxy n1'"),
    ("crash: {when: {event: fragment.send, where: {peer: rank 2}}}", "is called 'rank 2'"),
    ("pause: {node: n1}", "needs a length"),
    ("partition: {between: n0, and: all}", "n0 is on both sides"),
    ("partition: {between: all}", "other side of the partition is empty"),
    ("degrade: {node: n0}", "leaves the link as it was"),
    ("degrade: {node: n0, fraction: 0}", "use link_down"),
    ("fail_call: ibv_regmr", "did you mean 'ibv_reg_mr'"),
    ("fail_call: {call: alloc, errno: EIO}", "only for lack of memory"),
    ("fail_call: {call: verbs, errno: ENOMEN}", "did you mean 'ENOMEM'"),
    ("fail_completion: success", "must be an error"),
    ("corrupt: {opcode: snd}", "did you mean 'send'"),
    ("async_event: {node: n0, event: qp_fatl}", "did you mean 'qp_fatal'"),
    ("inject: {message: fragment.fim, repeat: 1}", "did you mean 'fragment.fin'"),
    ("inject: {message: qos}", "leaves the message as it was"),
    ("inject: {message: qos, truncate: 1, repeat_after: 1}", "no repeat"),
    ("crash: {when: fragment.snd}", "did you mean 'fragment.send'"),
    ("crash: {when: {probe: qos.gab}}", "did you mean 'qos.gap'"),
    ("crash: {when: {nth: 2}}", "either 'event' or 'probe'"),
    ("crash: {when: {probe: qos.gap, where: {a: 1}}}", "map of an event's fields"),
    ("crash: {when: {event: fragment.send, where: {knid: fin}}}", "did you mean 'kind'"),
    ("crash: {when: {event: fragment.send, where: {kind: fim}}}", "did you mean 'fin'"),
    ("crash: {when: {event: fragment.send, where: {bytes: rank x}}}", "whole number"),
])
def test_bad_faults_are_refused_with_their_place(tmp_path, fault, message):
    stderr = run(tmp_path, fault, status=2).stderr
    assert message in stderr and re.search(r"scenario.yaml:3:\d+: error", stderr)


def test_tcp_outlasts_a_cut_of_the_fabric(tmp_path):
    done = run(tmp_path, "link_down: {node: n0, at: 0s}", workload=PINGPONG, status=1)
    assert "remote address: LID" in done.stdout and "transport retry counter" in done.stdout


def test_a_copy_of_a_program_must_exist(tmp_path):
    done = run(tmp_path, "crash: {process: 'true[2]'}", workload="programs: [{run: true, ranks: 2}]\n", status=2)
    assert "from 'true[0]' to 'true[1]'" in done.stderr
