"""Fails each allocation of a small mixed run in turn: the run passes, or ends with a clean error."""
import json
from itertools import count

from harness import scenario, weft

TRAFFIC = [
    {"fragment": {"from": 0, "to": 1, "size": ["100B", "20KiB"], "count": 2}},
    {"qos": {"from": 1, "to": 0, "policy": "ack", "window": 2, "timeout": "1ms", "size": "5KiB", "count": 2}},
    {"proxy": {"from": 1, "stream": "stdout", "to": "launcher", "size": "1KiB"}},
    {"registry": {"from": 1, "steps": [
        {"subscribe": {"name": "w", "segment": "s", "on": "added"}},
        {"put": {"segment": "s", "tokens": "a", "values": {"k": 1}}},
        {"wait": "w"},
        {"get": "s"},
    ]}},
]
BATCH = 100


def run_batch(folder, skips):
    folder.mkdir()
    for skip in skips:
        fault = {"fail_call": {"call": "alloc", "skip": skip, "optional": True}}
        scenario(folder, json.dumps({"traffic": TRAFFIC, "faults": [fault]}), f"{skip:05}.yaml")
    return weft(folder, "run", ".", status=None).json["runs"]


def is_clean(run):
    """A crash, a hang and a leak are each a failure of another kind."""
    return run["status"] == "pass" or (run["failure"]["kind"] == "exit" and "memory" in json.dumps(run))


def test_each_allocation_in_turn(tmp_path):
    runs = []
    for first in count(0, BATCH):
        runs += run_batch(tmp_path / str(first), range(first, first + BATCH))
        if runs[-1]["status"] == "pass" and runs[-1]["counters"]["faults.fired"] == 0:
            break
    unclean = [f"allocation {run['scenario']}: {run['failure']['kind']}: {run['failure']['message']}"
               for run in runs if not is_clean(run)]
    assert not unclean, "\n".join(unclean)
    assert sum(run["counters"]["faults.fired"] for run in runs) > 200
