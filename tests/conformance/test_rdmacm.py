"""Unmodified users of librdmacm."""
import json
from pathlib import Path

import pytest

from harness import scenario, weft

PAIRS = {
    "rping": ("rping -s -C 10 -V", "rping -c -a n0 -C 10 -V"),
    "rping_own_qp": ("rping -s -C 10 -q", "rping -c -a n0 -C 10 -q"),
    "ucmatose": ("ucmatose -c 3 -m", "ucmatose -s n0 -c 3 -m"),
    "udaddy": ("udaddy -c 2", "udaddy -s n0 -c 2"),
    "mckey": ("mckey -m 239.1.2.3", "mckey -m 239.1.2.3 -s"),
    "rdma_server": ("rdma_server", "rdma_client -s n0"),
    "perftest": ("ib_send_bw -R -n 50", "ib_send_bw -R -n 50 n0"),
}


def pair(folder, server, client, **keys):
    programs = [{"name": "server", "node": "n0", "run": server.split()},
                {"name": "client", "node": "n1", "run": client.split()}]
    return scenario(folder, json.dumps({"programs": programs, **keys}))


@pytest.mark.parametrize("link_layer", ["infiniband", "roce"])
@pytest.mark.parametrize("name", PAIRS)
def test_debian_programs_pass_and_cross_the_device(tmp_path, name, link_layer):
    path = pair(tmp_path, *PAIRS[name], device={"link_layer": link_layer})
    done = weft(tmp_path, "run", "--strict", path)
    assert done.json["runs"][0]["counters"]["device.messages"] >= 2
    assert "leaked" not in done.stdout + done.stderr or name == "mckey"


@pytest.mark.parametrize("name", ["rping", "ucmatose", "udaddy", "rdma_server"])
def test_they_survive_perturbation(tmp_path, name):
    weft(tmp_path, "explore", "--seeds", 10, "--jobs", 1, pair(tmp_path, *PAIRS[name]))


def test_a_request_waits_for_a_server_whose_completion_is_delayed(tmp_path):
    late = {"perturb": {"who": "server qp 0", "choice": "completion_delay", "by": "500us"}}
    weft(tmp_path, "run", "--strict", pair(tmp_path, *PAIRS["perftest"], faults=[late]))


def test_a_lost_request_is_sent_again(tmp_path):
    path = pair(tmp_path, *PAIRS["rdma_server"], faults=[{"link_down": {"node": "n0", "at": "0s", "for": "1s"}}])
    assert weft(tmp_path, "run", path).json["runs"][0]["virtual_time_ns"] > 4_000_000_000


def test_a_silent_node_is_unreachable(tmp_path):
    path = pair(tmp_path, "true", PAIRS["rping"][1], faults=[{"link_down": {"node": "n0", "at": "0s", "for": "5min"}}])
    done = weft(tmp_path, "run", path, status=1)
    assert "RDMA_CM_EVENT_UNREACHABLE" in done.stdout + done.stderr
    assert "timed out: it waits for its peer to accept or reject" in done.stdout + done.stderr


def test_an_address_that_no_port_has_is_explained(tmp_path):
    done = weft(tmp_path, "run", "-n", 1, "--", "rping", "-c", "-a", "198.18.9.9", status=1)
    assert "RDMA_CM_EVENT_ADDR_ERROR" in done.stderr
    assert "cannot reach 198.18.9.9:7174: no port has that address" in done.stderr


def test_a_deadlock_names_the_listener(tmp_path):
    done = weft(tmp_path, "run", "-n", 1, "--", "rdma_server", status=1)
    assert "is listening" in done.json["runs"][0]["failure"]["message"]


@pytest.mark.parametrize("link_layer", ["infiniband", "roce"])
def test_a_script_finds_its_address_and_sees_its_server_die(tmp_path, link_layer):
    done = weft(tmp_path, "run", "--strict", "--set", f"device.link_layer={link_layer}", "-n", 1, "--",
                "/usr/bin/python3", Path(__file__).with_name("kill_server.py"))
    assert done.stdout == "connected to 198.18.0.1\ndisconnected\n"
