"""`fragment` and `p2p` traffic: what they refuse, how they fail, and their keys in combination."""
import random
import re

import pytest

from harness import ROOT, scenario, weft


def run(folder, text, status=0):
    return weft(folder, "run", scenario(folder, text), status=status)


def fragment(keys, rest=""):
    return f"nodes: 3\ntraffic:\n  - fragment: {{{keys}}}\n{rest}"


def script(*steps):
    return "traffic:\n  - p2p:\n      ranks: 0\n      steps:\n" + "".join(
        f"        - {step}\n" for step in steps)


@pytest.mark.parametrize("text, message", [
    (fragment("to: 1"), "needs 'from'"),
    (fragment("pattern: incast"), "needs 'to'"),
    (fragment("pattern: incast, to: [0, 1]"), "one receiver"),
    (fragment("pattern: ring, from: [0, 1], to: 2"), "takes no 'to'"),
    (fragment("pattern: ping-pong, from: 0, to: [1, 2]"), "1 ranks in 'from' but 2"),
    (fragment("pattern: ping-pong, from: 0, to: 0"), "in both"),
    (fragment("from: 0, to: 1, tag: -1"), "any_tag: true"),
    (fragment("from: 0, to: 1, tag: -2, any_tag: true"), "no negative tag"),
    (fragment("from: 0, to: 1, tag: [1, 2], any_source: true"), "which tag comes next"),
    (fragment("from: 0, to: 1, size: [1B, 2B], persistent: true"), "the same for every message"),
    (fragment("from: 0, to: 1, probe: look, cancel: sends"), "cannot be used with 'probe'"),
    (fragment("from: 0, to: 1, attach: 1KiB"), "mode: buffered"),
    (fragment("from: 0, to: 1, size: 2KiB, mode: buffered, attach: 1KiB"), "never fit"),
    (fragment("csv: trace.csv, count: 2"), "cannot be used with 'csv'"),
    (script("wait: nothing"), "no request 'nothing'"),
    (script("send: {to: 1, persistent: true}"), "needs a name"),
    (script("send: {rank: 1, to: 0}"), "not among the item's ranks"),
    (script("barrier: {rank: 0}"), "take a barrier"),
    (script("receive: {request: r, got_tag: 1}"), "no status yet"),
    (script("enable: {expect: fine}"), "cannot be 'fine'"),
])
def test_bad_keys_are_refused_where_they_stand(tmp_path, text, message):
    (tmp_path / "trace.csv").write_text("time,from,to,size\n0us,0,1,8\n")
    error = run(tmp_path, text, status=2).stderr
    assert "scenario.yaml:" in error and message in error


@pytest.mark.parametrize("steps, message", [
    (["send: {to: 1, expect: disabled}"], "steps[0] (send) gave 'ok', not 'disabled'"),
    (["send: {to: 0, tag: 3}", "receive: {got_tag: 4}"], "steps[1] (receive) has got_tag 3, not 4"),
    (["send: {to: 0}", "probe: {}", "probe: {wait: false, got_size: 9B}"], "got_size 8, not 9"),
    (["dump: nonsense"], "lacks 'nonsense'"),
    (["send: {to: 0, communicator: 4}"], "gave 'not_found'"),
    (["send: {to: 1, request: r}", "wait: r", "wait: r"], "steps[2] (wait) gave 'not_found'"),
])
def test_an_unexpected_result_fails_a_script(tmp_path, steps, message):
    failure = run(tmp_path, script(*steps), status=1).json["runs"][0]["failure"]
    assert failure["kind"] == "expectation" and message in failure["message"]


@pytest.mark.parametrize("text, kind, message", [
    (script("receive: {from: 1, tag: 7}"), "deadlock", "waits to receive from rank 1, tag 7"),
    (fragment("from: 0, to: 1, tag: 7", "faults: [inject: {message: fragment.match, truncate: 9}]"),
     "deadlock", "waits to receive from rank 0, tag 7 (0 of 1 messages done)"),
    (fragment("from: 0, to: 1", "faults: [inject: {message: fragment.match, alter: -1}]"),
     "corruption", "message 0 from rank 0"),
    (fragment("from: 0, to: 1, any_tag: true",
              "faults: [inject: {message: fragment.match, alter: 17}]"), "invariant", "says tag 255"),
    (fragment("from: 0, to: 1, size: 1MiB, receive_after: 1s", "faults: [crash: {rank: 1, at: 1ms}]"),
     "exit", "cannot send to rank 1"),
])
def test_a_lost_or_wrong_message_fails_the_run(tmp_path, text, kind, message):
    failure = run(tmp_path, text, status=1).json["runs"][0]["failure"]
    assert failure["kind"] == kind and message in failure["message"]


def test_pacing_and_recorded_times_hold_messages_back(tmp_path):
    (tmp_path / "trace.csv").write_text("time,from,to,size\n1ms,0,1,8\n10ms,2,1,8\n")
    for keys in "from: 0, to: 1, count: 10, interval: 1ms", "csv: trace.csv, any_source: true, any_tag: true":
        assert 9e6 < run(tmp_path, fragment(keys)).json["runs"][0]["virtual_time_ns"] < 10e6


def random_item(draw):
    """Keys that go together, and how many messages they make among three ranks."""
    pattern, routes = draw.choice([
        ("from: [0, 1], to: [1, 2]", 3), ("pattern: ring", 3), ("pattern: all-to-all", 6),
        ("pattern: incast, to: 1", 2), ("pattern: ping-pong, from: 2, to: 0", 2), ("from: 1, to: 1", 1)])
    count = draw.randint(1, 12)
    mode = draw.choice(["standard", "synchronous", "buffered", "complete", "ready"])
    keys = [pattern, f"count: {count}"] + draw.choice([
        ["size: 0B..3KiB", "tag: [3, 1]", "any_tag: true", f"mode: [standard, {mode}]"],
        ["size: 0B..3KiB", "tag: -4", "probe: " + draw.choice(["look", "claim"]), f"mode: {mode}"],
        ["size: [8B, 2KiB]", "cancel: " + draw.choice(["sends", "receives"]), f"mode: {mode}"],
        ["size: 2KiB", "persistent: true", f"mode: {mode}"]])
    keys += [key for key in ["any_source: true", "receive_size: 700B", "receive_after: 30us", "window: 3",
                             "interval: 2us", "memory: user"] if draw.random() < 0.3]
    return f"  - fragment: {{{', '.join(keys)}}}\n", routes * count


def random_scenario(seed):
    draw = random.Random(seed)
    settings = {key: draw.choice(values) for key, values in {
        "eager_limit": [100, 1000], "credits": [1, 2, 5], "receive_buffers": [1, 8],
        "send_descriptors": [1, 8], "receive_descriptors": [1, 8], "registrations": [1, 8],
        "write_size": [500, 5000], "first_sequence": [0, 2**32 - 3]}.items()}
    items = [random_item(draw) for _ in range(3)]
    return (f"nodes: 3\nseeds: 2\nruntime: {settings}\ntraffic:\n" + "".join(item for item, _ in items)
            + f"expect: {{counters: {{fragment.messages_delivered: {sum(n for _, n in items)}}}}}\n")


def test_random_combinations_of_keys_and_settings_deliver_everything(tmp_path):
    paths = [scenario(tmp_path, random_scenario(seed), f"{seed}.yaml") for seed in range(16)]
    assert weft(tmp_path, "run", *paths).json["summary"]["failed"] == 0


@pytest.mark.parametrize("page", ["fragment.md", "p2p.md"])
def test_the_manuals_examples_pass(tmp_path, page):
    (example,) = re.findall(r"```yaml\n(.*?)```", (ROOT / "docs/runtime" / page).read_text(), re.S)
    run(tmp_path, example)


def test_a_calm_burst_of_connections_loses_no_datagram(tmp_path):
    path = scenario(tmp_path, "nodes: 8\nranks_per_node: 4\ntraffic: [fragment: {pattern: all-to-all}]\n")
    weft(tmp_path, "run", path, "--trace", tmp_path / "trace")
    trace = (tmp_path / "trace").read_text()
    assert trace.count("state=connected") == 32 * 31 and "qos.resend" not in trace
