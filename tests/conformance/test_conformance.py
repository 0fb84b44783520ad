"""The device's answers to two probes and to rdma-core's own tests, against Soft-RoCE's."""
import gzip
import re
import shutil
from pathlib import Path

import pytest

from harness import BUILD, ROOT, weft

HERE = Path(__file__).parent
RDMA_CORE_TESTS = Path("/usr/share/doc/rdma-core/tests")
link_layers = pytest.mark.parametrize("link_layer", ["infiniband", "roce"])


def answers(text):
    return dict(line.split(":", 1) for line in text.splitlines())


def recorded(name):
    return answers((HERE / name).read_text())


def host(folder, link_layer, *command):
    return weft(folder, "run", "--strict", "--set", f"device.link_layer={link_layer}", "-n", 1, "--",
                *command)


@link_layers
def test_verbs_probe_answers_as_soft_roce_or_as_documented(tmp_path, link_layer):
    kernels = [recorded("verbs_probe.rxe-6.1.txt"), recorded("verbs_probe.rxe-6.12.txt")]
    differences = recorded("verbs_probe.differences.txt")

    got = answers(host(tmp_path, link_layer, BUILD / "tests" / "verbs_probe").stdout)

    assert len(got) == 72
    for name, answer in got.items():
        allowed = [differences[name]] if name in differences else [each[name] for each in kernels]
        if link_layer == "infiniband":  # The probe addresses InfiniBand ports by LID alone.
            allowed = [each.replace("+grh", "") for each in allowed]
        assert answer in allowed, name


def test_every_difference_is_documented_and_real():
    page = (ROOT / "docs" / "device.md").read_text().split("## Conformance")[1]
    for name, answer in recorded("verbs_probe.differences.txt").items():
        assert f"`{name}`" in page
        assert answer != recorded("verbs_probe.rxe-6.12.txt")[name]


@link_layers
def test_cm_probe_answers_as_linux(tmp_path, link_layer):
    done = host(tmp_path, link_layer, BUILD / "tests" / "cm_probe", "198.18.0.1")
    assert answers(done.stdout) == recorded("cm_probe.rxe-6.1.txt")


def test_rdma_core_tests_that_pass_on_soft_roce_pass(tmp_path, monkeypatch):
    if not (RDMA_CORE_TESTS / "run_tests.py").exists():
        pytest.skip(f"{RDMA_CORE_TESTS} is missing: this system leaves out packages' documentation")
    tests = shutil.copytree(RDMA_CORE_TESTS, tmp_path / "tests")
    for packed in tests.glob("*.gz"):
        packed.with_suffix("").write_bytes(gzip.decompress(packed.read_bytes()))
    names = (HERE / "rdma_core.rxe-6.1.txt").read_text().split()
    # Newer versions ask `rdma link` for the interface, which needs netlink, and read sysfs if it lists none.
    (tmp_path / "rdma").write_text("#!/bin/sh\necho []\n")
    (tmp_path / "rdma").chmod(0o755)
    monkeypatch.setenv("PATH", str(tmp_path), prepend=":")

    done = host(tmp_path, "roce", "/usr/bin/python3", "tests/run_tests.py", *names, "test_rdmacm")

    assert int(re.search(r"^Ran (\d+) tests", done.stderr, re.M)[1]) > len(names) >= 83
    assert re.search(r"^OK$", done.stderr, re.M), "some were skipped"
