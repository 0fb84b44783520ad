"""`qos` and `proxy` traffic: what their keys refuse, and that they notice wrong behaviour."""
import re

import pytest

from harness import ROOT, scenario, weft


@pytest.mark.parametrize("item, message", [
    ("qos: {from: 0}", "needs 'to'"),
    ("qos: {from: 0, to: 1, window: 101}", "window cannot be 101"),
    ("qos: {from: 0, to: 1, policy: noop, timeout: 1ms}", "does not apply to the noop policy"),
    ("qos: {from: 0, to: 1, policy: noop, size: 8KiB}", "holds 4064 bytes"),
    ("qos: {csv: trace.csv, count: 2}", "'count' cannot be used with 'csv'"),
    ("proxy: {stream: sdtout}", "cannot be 'sdtout'"),
    ("proxy: {stream: [1, stdout]}", "stream 1 is repeated"),
    ("proxy: {stream: [stdin, user]}", "stdin cannot be listed"),
    ("proxy: {flush: true}", "cannot flush stdout"),
    ("proxy: {from: launcher}", "own stdout is not forwarded"),
    ("proxy: {stream: stdin, from: all}", "one writer"),
    ("proxy: {stream: stdin, to: launcher}", "cannot go to the launcher"),
    ("proxy: {stream: stdin, sinks: [{at: 0, any_tag: true}]}", "by its node's proxy"),
    ("proxy: {sinks: [{at: 0, steps: [close, publish]}]}", "nothing after 'close'"),
])
def test_bad_keys_are_refused_with_their_place(tmp_path, item, message):
    scenario(tmp_path, "time,from,to,size\n0us,0,1,8\n", "trace.csv")
    done = weft(tmp_path, "run", scenario(tmp_path, f"traffic:\n  - {item}\n"), status=2)
    assert re.search(r"scenario\.yaml:2:\d+: error: .*" + re.escape(message), done.stderr)


@pytest.mark.parametrize("item, fault, kind, message", [
    ("qos: {from: 0, to: 1, size: 1KiB, count: 5}",
     "inject: {message: qos.data, alter: -1, rank: 0, when: {event: qos.send, where: {label: 1}}}",
     "corruption", "byte 1023 of message 1 from rank 0"),
    ("proxy: {from: 1}", "inject: {message: iof.data, alter: -2}",
     "corruption", "byte 1022 of stream 1 of rank 1"),
    ("proxy: {stream: stdin}", "inject: {message: iof.data, alter: -1}",
     "corruption", "last byte of stream 0 of launcher"),
    ("proxy: {from: 1, stream: user}", "inject: {message: iof.data, truncate: -1}",
     "deadlock", "waits for stream 3 of rank 1, at byte 0 of 1024"),
    ("qos: {from: 0, to: 1, count: 1000, retry_limit: 1}", "crash: {rank: 1, at: 10us}",
     "exit", "the channel to rank 1 failed"),
    ("qos: {from: 0, to: 1, outcome: gives_up}", "", "expectation", "was to give up"),
    ("qos: {from: 0, to: 1, opens: [ok]}", "", "expectation", "reported duplicate, not ok"),
    ("qos: {from: 0, to: 1, opens: [{window: 0, result: argument, reason: timeout}]}", "",
     "expectation", "refused with the reason 'window must"),
    ("proxy: {sinks: [{at: 0, steps: [unpublish, unpublish]}]}", "",
     "expectation", "unpublish reported not_found, not ok"),
    ("proxy: {stream: stdin}, proxy: {stream: stdin}", "", "misuse", "already feeds"),
])
def test_wrong_behaviour_fails_the_run(tmp_path, item, fault, kind, message):
    path = scenario(tmp_path, f"traffic: [{item}]\nfaults: [{fault}]\n")
    failure = weft(tmp_path, "run", path, status=1).json["runs"][0]["failure"]
    assert failure["kind"] == kind
    assert message in failure["message"]


@pytest.mark.parametrize("page", ["qos", "iof"])
def test_documented_example_passes(tmp_path, page):
    text = (ROOT / "docs" / "runtime" / f"{page}.md").read_text()
    weft(tmp_path, "run", scenario(tmp_path, re.search(r"```yaml\n(.*?)```", text, re.DOTALL)[1]))
