"""Debian's own binaries, unmodified: they pass, repeat exactly, and follow the scenario."""
import os
import re
import shutil
import tempfile
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

from harness import BUILD, LIBRARY, ROOT, run, weft
from hosted import CASES, HOSTED, THOROUGH, TIMEOUT, only, pair, programs
from transcript import follow

UCX = "ucx_perftest n0 -n 50 -w 5"
SLOW_NETWORK = {"network": {"latency": "2ms", "bandwidth": "100Mbps"}}

# name: server, client (by default the server's command and `n0`), the scenario's other keys
SOFTWARE = {
    **{f"ibv_{kind}_pingpong{mode}": (f"ibv_{kind}_pingpong -r 20 -n COUNT{mode}", None, {})
       for kind in ("rc", "uc", "ud", "srq") for mode in ("", " -e")},
    **{f"ib_{verb}_{test}": (f"ib_{verb}_{test} -n COUNT", None, {})
       for verb in ("send", "write", "read", "atomic") for test in ("lat", "bw")},
    **{f"{test} -R": (f"{test} -R -n 50", None, {}) for test in ("ib_send_bw", "ib_write_bw", "ib_read_lat")},
    "rping": ("rping -s -C 10 -V", "rping -c -a n0 -C 10 -V", {}),
    "ucmatose": ("ucmatose -c 3 -m", "ucmatose -s n0 -c 3 -m", {}),
    "udaddy": ("udaddy -c 2", "udaddy -s n0 -c 2", {}),
    "mckey": ("mckey -m 239.1.2.3", "mckey -m 239.1.2.3 -s", {}),
    "rdma_server": ("rdma_server", "rdma_client -s n0", {}),
    "qperf": ("qperf", "qperf n0 -t 1 rc_lat ud_lat rc_bw ud_bw rc_rdma_read_lat quit", SLOW_NETWORK),
    "fi_pingpong": ("fi_pingpong -p verbs -I 10 -S 64", None, {}),
    "fi_pingpong msg": ("fi_pingpong -p verbs -e msg -I 10 -S 64", None, {}),
    **{f"ucx_perftest {kind}": (f"ucx_perftest -x {kind} -d weft0:1", f"{UCX} -t am_lat -x {kind} -d weft0:1", {})
       for kind in ("rc_verbs", "ud_verbs")},
    "ucx_perftest tag_lat": ("ucx_perftest", f"{UCX} -t tag_lat", {}),
}

# The first words of a row of the manual: a command that it stops, and what is then said
UNSUPPORTED = {
    "Statically linked programs": ([HOSTED / "static"], "statically linked"),
    "Programs that need a vendor's direct verbs": (
        "ucx_perftest -l -t am_lat -x rc_mlx5 -d weft0:1".split(),
        "Cannot use rc_mlx5|Failed to run test: Unsupported operation"),  # UCX 1.13, and 1.18
    "`sminfo`": (["sminfo"], "can't open UMAD port"),
    "`rdma`": (["rdma", "link"], "NETLINK_RDMA"),
    "`rstream`": (["rstream", "-S", 64], "rsockets are not supported"),
    "`ibv_xsrq_pingpong`": (["ibv_xsrq_pingpong"], "XRC is not supported"),
    "Programs that need `io_uring`": ([CASES, "set_up_a_ring"], "Function not implemented"),
}


@pytest.fixture(scope="module")
def public():
    """A copy of the build that any user can run, and a folder that any user can write to."""
    with tempfile.TemporaryDirectory(dir="/tmp") as name:
        folder = Path(name)
        for part in ("bin", "libexec", "lib"):
            shutil.copytree(BUILD / part, folder / part, symlinks=True)
        for name in ("suite", "terminal.so"):
            shutil.copy(HOSTED / name, folder)
        run("chmod", "-R", "a+rX", folder)
        folder.chmod(0o777)
        yield folder


def contained_digest(public, path):
    copy = shutil.copy(path, public)
    os.chmod(copy, 0o644)
    # An instrumented build could not write its counters where it normally does.
    environment = dict(os.environ, TMPDIR=str(public), GCOV_PREFIX=str(public / "counters"),
                       ASAN_OPTIONS="detect_leaks=0")
    done = run(HOSTED / "contain", public / "bin" / "weft", "run", copy, cwd=public, env=environment)
    return re.search(r"digest (\w+)", done.stdout)[1]


def assert_repeats(folder, public, path):
    def once(_):
        return weft(tempfile.mkdtemp(dir=folder), "run", "--strict", "--verbose", path, timeout=TIMEOUT)

    # Runs that overlap are each other's load.
    with ThreadPoolExecutor(4 if THOROUGH else 1) as pool:
        runs = list(pool.map(once, range(20 if THOROUGH else 2)))
    result = only(runs[0])
    assert result["counters"]["device.messages"] > 0
    assert {only(done)["digest"] for done in runs} == {contained_digest(public, path)}
    # Where addresses cannot be fixed, perftest's table of them differs.
    assert len({re.sub("VAddr 0x[0-9a-f]+", "", done.stdout) for done in runs}) == 1


def scenario_for(folder, public, name, count=200):
    server, client, keys = SOFTWARE[name]
    if not shutil.which(server.split()[0]):
        pytest.skip(f"{server.split()[0]} is not installed")
    env = {"LD_PRELOAD": public / "terminal.so"} if server.startswith("ucx_perftest") else {}
    return pair(folder, server.replace("COUNT", str(count)), client, env, **keys)


@pytest.mark.parametrize("name", SOFTWARE)
def test_software_passes_and_repeats_even_in_a_container(tmp_path, public, name):
    assert_repeats(tmp_path, public, scenario_for(tmp_path, public, name, 1000 if THOROUGH else 200))
    if THOROUGH and name not in ("mckey", "rping"):
        weft(tmp_path, "explore", "--strict", "--seeds", 200, scenario_for(tmp_path, public, name),
             timeout=TIMEOUT)


def test_mckey_fails_only_when_its_sender_abandons_messages(tmp_path, public):
    path = scenario_for(tmp_path, public, "mckey")
    assert only(weft(tmp_path, "run", path))["counters"]["device.messages"] == 10
    explored = weft(tmp_path, "explore", "--seeds", 200 if THOROUGH else 20, "--keep-going", path,
                    status=1, timeout=TIMEOUT)
    replayed = weft(tmp_path, "replay", ROOT / "tests" / "hosted" / "mckey.replay", status=1)
    assert "return status 0" in replayed.stdout
    for failed in [*explored.json["runs"], only(replayed)]:
        assert "polls an empty completion queue" in failed["failure"]["message"]
        assert failed["counters"].get("device.messages", 0) < 10


@pytest.mark.skipif(not THOROUGH, reason="it takes 200 seeds; `make test-hosted` runs it")
def test_rping_fails_only_when_it_overfills_its_send_queue(tmp_path, public):
    explored = weft(tmp_path, "explore", "--seeds", 200, "--keep-going", scenario_for(tmp_path, public, "rping"),
                    status=1, timeout=TIMEOUT)
    replayed = weft(tmp_path, "replay", ROOT / "tests" / "hosted" / "rping.replay", status=1)
    for failed in [*explored.json["runs"], only(replayed)]:
        assert "is full at max_send_wr, 16" in str(failed["notes"])


@pytest.mark.parametrize("name", UNSUPPORTED)
def test_software_that_does_not_work_stops_as_the_manual_says(tmp_path, public, name):
    command, complaint = UNSUPPORTED[name]
    if not shutil.which(command[0]):
        pytest.skip(f"{command[0]} is not installed")
    path = programs(tmp_path, {"run": command, "env": {"LD_PRELOAD": public / "terminal.so"}})
    done = weft(tmp_path, "run", path, status=None)
    assert done.returncode != 0 and re.search(complaint, done.stdout + done.stderr)


def test_the_manual_lists_what_is_tested():
    page = (ROOT / "docs" / "software.md").read_text()
    for server, _, _ in SOFTWARE.values():
        assert f"`{server.split()[0]}`" in page
    rows = re.findall(r"^\| (.*?) \|", page.split("## What does not work")[1], re.M)[1:]
    assert len(rows) == len(UNSUPPORTED) and all(map(str.startswith, rows, UNSUPPORTED))


def test_the_manuals_commands_work(tmp_path):
    assert follow(ROOT / "docs" / "verbs-programs.md", tmp_path) > 0


def test_the_device_is_listed_and_described(tmp_path):
    assert "weft0" in weft(tmp_path, "run", "-n", 1, "--", "ibv_devices").stdout
    described = weft(tmp_path, "run", "-n", 1, "--", "ibv_devinfo", "-v").stdout
    assert "PORT_ACTIVE" in described and "GID[  0]" in described


def test_ibstat_describes_the_port(tmp_path):
    if not shutil.which("ibstat"):
        pytest.skip("ibstat is not installed")
    assert re.search("State: Active.*Rate: 100.*Base lid: 1", weft(tmp_path, "run", "-n", 1, "--", "ibstat").stdout, re.S)


def test_a_googletest_suite_passes_and_repeats(tmp_path, public):
    done = weft(tmp_path, "run", "--strict", "--set", "device.link_layer=roce", "-n", 1, "--",
                HOSTED / "suite")
    assert "[  PASSED  ] 7 tests." in done.stdout
    assert_repeats(tmp_path, public, programs(tmp_path, {"run": public / "suite"}))
    weft(tmp_path, "explore", "--seeds", 200 if THOROUGH else 4, "-n", 1, "--", HOSTED / "suite",
         timeout=TIMEOUT)


def test_the_example_passes_at_each_seed(tmp_path):
    seeds = 200 if THOROUGH else 5
    done = weft(tmp_path, "run", "--strict", "--set", f"seeds={seeds}",
                LIBRARY / "examples" / "rc-pingpong.yaml", timeout=TIMEOUT)
    assert done.json["summary"]["passed"] == seeds + 1


def figure(folder, command, column, **network):
    done = weft(folder, "run", "--verbose", pair(folder, command, network=network))
    return float(re.findall(r"\|  \d+ +\d+ .*", done.stdout)[-1].split()[column])


@pytest.mark.parametrize("verb, crossings", [("send", 1), ("write", 1), ("read", 2)])
def test_printed_latency_follows_the_links(tmp_path, verb, crossings):
    # A path through the star has two links.
    typical_us = figure(tmp_path, f"ib_{verb}_lat -n 50", 5, latency="10us")
    assert typical_us == pytest.approx(20 * crossings, rel=0.02)


@pytest.mark.parametrize("gbps", [10, 200])
def test_printed_bandwidth_follows_the_links(tmp_path, gbps):
    average = figure(tmp_path, "ib_write_bw -n 200 --report_gbits", 4, bandwidth=f"{gbps}Gbps")
    assert 0.95 * gbps < average <= gbps


def test_64_processes_run_together(tmp_path):
    script = ('if [ $((WEFT_RANK % 2)) = 1 ]; then server=n$((WEFT_RANK - 1)); fi; '
              'exec ibv_rc_pingpong -n 10 -r 10 $server')
    done = weft(tmp_path, "run", "--strict", "-n", 64, "--", "sh", "-c", script)
    assert done.stdout.count("10 iters in") == 64


def test_programs_and_traffic_share_the_fabric(tmp_path):
    path = pair(tmp_path, "ibv_rc_pingpong -n 100 --chk",
                traffic=[{"fragment": {"from": 1, "to": 0, "size": "1MiB", "count": 4}}])
    result = only(weft(tmp_path, "run", path))
    assert result["counters"]["fragment.messages_delivered"] == 4
    assert result["counters"]["device.messages"] > 200


def test_open_mpi_runs_over_ucx_on_two_nodes(tmp_path):
    if not shutil.which("mpicc.openmpi"):
        pytest.skip("Open MPI is not installed; `make test-hosted` installs it")
    folder = ROOT / "tests" / "hosted" / "openmpi"
    run("mpicc.openmpi", folder / "sum.c", "-o", tmp_path / "sum")
    runs = [weft(tmp_path, "run", "--strict", "--verbose", folder / "scenario.yaml",
                 env=dict(os.environ, PROGRAM=str(tmp_path / "sum")))
            for _ in range(20 if THOROUGH else 1)]
    assert "rank 1 on n1 has sum 3" in runs[0].stdout
    assert only(runs[0])["counters"]["device.messages"] > 0
    assert len({done.stdout for done in runs}) == 1
