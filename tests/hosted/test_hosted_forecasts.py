"""Calls that a thread answers from its forecast leave a run just as it would have been."""
import pytest

from harness import weft
from hosted import RACES, THOROUGH, TIMEOUT, pair

# While a call might fail, nothing is forecast.
NO_FORECASTS = [{"fail_call": {"call": "verbs", "at": "1h", "optional": True}}]


def digests(folder, command, forecasts, **keys):
    path = pair(folder, command, seeds=100 if THOROUGH else 10,
                expect={"probes": {"process.call_was_forecast": forecasts}}, **keys)
    return [run["digest"] for run in weft(folder, "run", path, timeout=TIMEOUT).json["runs"]]


@pytest.mark.parametrize("command", [
    f"{RACES / 'lost_wakeup'} fixed 7000", f"{RACES / 'late_record'} fixed 7000",
    "ibv_srq_pingpong -q 2 -r 4 -n 30 -e", "ibv_rc_pingpong -r 3 -n 30", "ibv_ud_pingpong -n 30",
    f"{RACES / 'buffer_reuse'} fixed 7000", f"{RACES / 'early_credit'} fixed 7000"],
    ids=["events", "threads", "srq", "full", "datagrams", "payloads", "bursts"])
def test_a_run_is_the_same_without_forecasts(tmp_path, command):
    foreseen = digests(tmp_path, command, {"min": 1})
    assert foreseen == digests(tmp_path, command, 0, faults=NO_FORECASTS)
    assert len(set(foreseen)) > len(foreseen) / 2


def test_a_pause_aimed_at_one_receive_comes_before_the_next(tmp_path):
    when = {"event": "device.post_recv", "node": "n0", "nth": 20}
    path = pair(tmp_path, f"{RACES / 'lost_wakeup'} fixed 7000", faults=[{"pause": {"for": "5ms", "when": when}}])
    weft(tmp_path, "run", path, "--trace", "trace")
    times_us = [float(line.split()[0]) for line in (tmp_path / "trace").read_text().splitlines()
                if "@n0" in line and " device.post_recv " in line]
    assert times_us[19] < 1000 and times_us[20] > 5000
