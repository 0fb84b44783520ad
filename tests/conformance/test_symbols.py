"""The replacement libraries can stand in for the installed ones."""
import pytest

from harness import BUILD, run


def installed(name):
    return run("cc", f"-print-file-name={name}.so").stdout.strip()


def exports(path):
    lines = run("nm", "-D", "--defined-only", "--with-symbol-versions", path).stdout.splitlines()
    return {line.split()[-1] for line in lines if "@@" in line}


@pytest.mark.parametrize("name", ["libibverbs", "librdmacm"])
def test_it_has_the_same_symbols_and_versions(name):
    assert exports(BUILD / "lib" / "weft" / f"{name}.so.1") == exports(installed(name))


NAMES = """
import ctypes, sys
verbs, cm = ctypes.CDLL("libibverbs.so.1"), ctypes.CDLL("librdmacm.so.1")
for function, count in [(verbs.ibv_wc_status_str, 24), (verbs.ibv_event_type_str, 20),
                        (verbs.ibv_node_type_str, 8), (verbs.ibv_port_state_str, 6), (cm.rdma_event_str, 16)]:
    function.restype = ctypes.c_char_p
    print([function(value) for value in [*range(count), 99]])
for rate in range(25):
    mbps, multiple = verbs.ibv_rate_to_mbps(rate), verbs.ibv_rate_to_mult(rate)
    print(rate, mbps, multiple, verbs.mbps_to_ibv_rate(mbps), verbs.mult_to_ibv_rate(multiple))
"""


def test_names_and_rates_are_those_of_the_installed_libraries():
    hosted = run(BUILD / "bin" / "weft", "run", "-n", 1, "--", "/usr/bin/python3", "-c", NAMES)
    assert hosted.stdout.splitlines() == run("/usr/bin/python3", "-c", NAMES).stdout.splitlines()
