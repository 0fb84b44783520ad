"""The two example scenarios: their results, their determinism, and what makes them fail."""
import os
import re
from concurrent.futures import ThreadPoolExecutor

import pytest
from harness import LIBRARY, WEFT, run, scenario, weft

EXAMPLES = LIBRARY / "examples"
SEEDS = int(os.environ.get("WEFT_EXAMPLE_SEEDS", 10))  # `make test-determinism` tries 100.
BOTH = pytest.mark.parametrize("name", ["mixed", "link-flap"])


def only_run(folder, *arguments, **options):
    (entry,) = weft(folder, "run", *arguments, **options).json["runs"]
    return entry


def test_mixed_delivers_everything_and_shows_how_to_repeat_it(tmp_path):
    done = weft(tmp_path, "run", "--counters", EXAMPLES / "mixed.yaml")
    assert done.json["summary"] == {"runs": 1, "passed": 1, "failed": 0, "skipped": 0}
    (entry,) = done.json["runs"]
    assert (entry["scenario"], entry["backend"], entry["seed"], entry["exact"]) == ("mixed", "sim", "0", True)
    assert entry["counters"]["fragment.messages_delivered"] == 3020
    assert re.search(r"proxy.bytes_delivered +2097152", done.stdout)
    assert entry["digest"] in run("sh", "-c", done.stdout.split("repeat: ")[1], cwd=tmp_path).stdout
    assert not (tmp_path / "weft-out").exists()


@pytest.mark.parametrize("name, counter, value", [
    ("mixed", "proxy.bytes_delivered", 2097153),
    ("mixed", "fragment.bytes_delivered", 21571519),
    ("mixed", "qos.messages_delivered", 501),
    ("link-flap", "fragment.messages_delivered", 15),
])
def test_a_counter_that_is_off_by_one_fails(tmp_path, name, counter, value):
    failure = only_run(tmp_path, EXAMPLES / f"{name}.yaml", "--set", f"expect.counters.{counter}={value}",
                       status=1)["failure"]
    assert failure["kind"] == "expectation"
    assert re.fullmatch(rf"counter {counter} is \d+, but should be {value}", failure["message"])


def test_a_link_flap_costs_retransmissions_and_time(tmp_path):
    flapping = only_run(tmp_path, EXAMPLES / "link-flap.yaml")
    steady = only_run(tmp_path, EXAMPLES / "link-flap.yaml", "--set", "faults=[]")
    assert steady["counters"]["device.retransmits"] == 0 < flapping["counters"]["device.retransmits"]
    assert flapping["virtual_time_ns"] >= steady["virtual_time_ns"] + 300_000


def test_one_flipped_byte_is_corruption(tmp_path):
    flip = scenario(tmp_path, "faults: [corrupt: {opcode: rdma_write, offset: 1000}]")
    failure = only_run(tmp_path, EXAMPLES / "link-flap.yaml", "--with", flip, status=1)["failure"]
    assert failure["kind"] == "corruption"
    assert re.search(r"rank 1, traffic\[0\]: byte \d+ of .* is 0x.., not 0x..", failure["message"])


@BOTH
def test_twenty_runs_at_once_give_one_digest(tmp_path, name):
    def verdict(number):
        # The environment's size moves the stack, and the allocator fills memory differently.
        environment = dict(os.environ, PADDING="x" * 100 * number, MALLOC_PERTURB_=str(number % 4))
        return run(WEFT, "run", EXAMPLES / f"{name}.yaml", cwd=tmp_path, env=environment).stdout

    with ThreadPoolExecutor(10) as pool:
        (line,) = set(pool.map(verdict, range(20)))
    assert "digest" in line


@BOTH
def test_seeds_pass_with_different_schedules(tmp_path, name):
    runs = weft(tmp_path, "run", EXAMPLES / f"{name}.yaml", "--set", f"seeds={SEEDS}", timeout=600).json["runs"]
    assert [(entry["seed"], entry["status"]) for entry in runs] == [(str(n), "pass") for n in range(SEEDS + 1)]
    assert len({entry["digest"] for entry in runs}) == SEEDS + 1
    assert only_run(tmp_path, EXAMPLES / f"{name}.yaml", "--seed", 7)["digest"] == runs[7]["digest"]
