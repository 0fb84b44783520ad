"""network.profile, and fitting one."""
import re
from pathlib import Path

import pytest

from harness import BUILD, WEFT, run, scenario, weft


@pytest.fixture(scope="module")
def measure(tmp_path_factory):
    folder = tmp_path_factory.mktemp("profiles")
    run(BUILD / "bin" / "weftcc", "-O1", Path(__file__).with_name("osu_style.c"), "-o", folder / "osu")
    return lambda *options: weft(folder, "run", "-n", 2, *options, "--", folder / "osu").stdout


@pytest.fixture(scope="module")
def edr(measure):
    return measure("--set", "network.profile=cx4-ib-edr100")


def figures(output):
    """The latencies and then the bandwidths, for sizes of 1 B to 4 MiB."""
    return [float(line.split()[1]) for line in output.splitlines() if not line.startswith("#")]


def fit(folder, text, *options, status=0):
    (folder / "osu.txt").write_bytes(text.encode())
    return run(WEFT, "fit", *options, "osu.txt", cwd=folder, status=status)


def test_a_profile_adds_its_parameters_to_the_links(edr):
    latency, bandwidth = figures(edr)[:23], figures(edr)[23:]
    assert latency[3] == pytest.approx(0.713 + 2 * 0.1 + 50 * 8 / 3575, rel=0.02)
    assert latency[8] - latency[7] > 0.2, "inlining ends between 128 and 256 bytes"
    assert bandwidth[-1] == pytest.approx(97980 / 8 * 4096 / (4096 + 26), rel=0.005)


def test_a_fit_reproduces_what_it_was_given(tmp_path, measure, edr):
    """This also holds the fit's formula to the runtime's real protocols."""
    printed = fit(tmp_path, edr).stdout
    assert max(map(float, re.findall(r"([\d.]+)% at the worst", printed))) < 8
    again = measure("--with", scenario(tmp_path, printed))
    assert figures(again) == pytest.approx(figures(edr), rel=0.08)


def test_any_spelling_of_the_table_gives_the_same_fit(tmp_path, edr):
    rows = [(2**i, figures(edr)[i], figures(edr)[23 + i]) for i in range(23)]
    csv = "bytes,osu_latency_us,osu_bw_MBps\n0,1.0,\n" + "".join("%d,%s,%s\n" % row for row in rows)
    noisy = "mpirun: a warning\n# OSU MPI Latency Test v7.3\n# Datatype: MPI_CHAR.\n" + edr.replace(
        "Latency (us)", "Avg Latency(us)   Min Latency(us)")
    spreadsheet = "\ufeff" + csv.replace(",", ";").replace(".", ",").replace("\n", "\r\n")
    assert len({fit(tmp_path, text).stdout for text in (edr, csv, noisy, spreadsheet)}) == 1


@pytest.mark.parametrize("text, message", [
    ("hello\n", "no table of latency or bandwidth"),
    ("# Size Latency (us)\n1 fast\n", "osu.txt:2:3: error: this is not a number"),
    ("# Size Latency (us)\n1 1.0\n1 1.1\n", "osu.txt:3:3: error: this size has been measured"),
    ("# Size Latency (us)\n1x 1.0\n", "a size is a number of bytes"),
    ("# OSU MPI Bi-Directional Bandwidth Test\n", "use osu_bw"),
    ("# Size Latency (us)\n1 1.0\n", "osu_latency has too few sizes (1)"),
])
def test_bad_figures_are_refused(tmp_path, text, message):
    assert message in fit(tmp_path, text, status=2).stderr


def test_links_slower_than_the_measurement_are_refused(tmp_path, edr):
    assert "smaller --latency" in fit(tmp_path, edr, "--latency", "1us", status=2).stderr


def test_a_profile_gives_only_defaults(tmp_path):
    def describe(*settings):
        options = [word for setting in settings for word in ("--set", setting)]
        return weft(tmp_path, "run", "-n", 1, *options, "--", "ibv_devinfo", "-v").stdout

    assert re.search(r"link_layer:\s+Ethernet", describe("network.profile=cx4-roce25"))
    changed = describe("network.profile=cx4-roce25", "device.link_layer=infiniband", "network.bandwidth=56Gbps")
    assert re.search(r"link_layer:\s+InfiniBand", changed) and "14.0 Gbps" in changed


def test_an_unknown_profile_is_refused(tmp_path):
    done = weft(tmp_path, "run", "-n", 1, "--set", "network.profile=cx4-roce", "--", "true", status=2)
    assert "unknown profile 'cx4-roce'" in done.stderr and "cx4-roce25" in done.stderr
