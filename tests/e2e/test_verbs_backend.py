"""The verbs back end, as far as it can be tested without a device. See also `make test-rxe`."""
import re

import pytest

from harness import BUILD, LIBRARY, ROOT, WEFT, run, weft

VERBS = ("--backend", "verbs")
NO_SUCH_DEVICE = ("--device", "weft-test-none")


def test_without_a_device_the_status_is_3_and_the_message_says_what_to_do(tmp_path):
    done = weft(tmp_path, "run", *VERBS, *NO_SUCH_DEVICE, LIBRARY / "fragment/ring.yaml", status=3)
    assert "weft rxe" in done.stderr and "--backend sim" in done.stderr
    assert done.json["summary"]["passed"] == 0


@pytest.mark.parametrize("name, reason", [("examples/link-flap", "link_down"), ("examples/rc-pingpong", "side by side"),
                                          ("expect/never-sent", "deadlock"), ("expect/too-slow", "timeout")])
def test_what_needs_the_simulator_is_skipped_with_the_reason(tmp_path, name, reason):
    done = weft(tmp_path, "run", *VERBS, LIBRARY / f"{name}.yaml")
    assert done.json["runs"][0]["status"] == "skip" and reason in done.stdout
    weft(tmp_path, "run", *VERBS, "--strict", LIBRARY / f"{name}.yaml", status=1)


@pytest.mark.parametrize("options, complaint", [
    (["--hosts", "a,-oProxyCommand=x"], "is not a host name"),
    (["--hosts", "n[1-4]"], "write each host out"),
    (["--hosts", " , "], "names no host"),
    (["--hostfile", "missing"], "missing: error: cannot read the hosts"),
    (["--hostfile", "hosts"], "hosts:4: a line is a host"),
    (["--launch-agent", " "], "needs a command"),
    (["--port", "0"], "--port must be from 1 to 255"),
    (["--gid-index", "256"], "--gid-index must be from 0 to 255"),
])
def test_bad_options_are_refused(tmp_path, options, complaint):
    (tmp_path / "hosts").write_bytes(b"\xef\xbb\xbfa slots=2\r\n\r\n # comment\r\nb cores=2\r\n")
    assert complaint in weft(tmp_path, "run", *VERBS, *options, "-n", 1, "--", "true", status=2).stderr


def test_a_bad_variable_is_named(tmp_path, monkeypatch):
    monkeypatch.setenv("WEFT_GID_INDEX", "first")
    assert "WEFT_GID_INDEX must be" in weft(tmp_path, "run", *VERBS, "-n", 1, "--", "true", status=3).stderr


@pytest.mark.parametrize("command", ["proxy", "rank"])
def test_a_worker_started_by_hand_starts_nothing(command):
    done = run(BUILD / "libexec/weft/weft-verbs", command, input="weft brief 0.0.0 0000000001\nx", status=3)
    assert "the same weft" in done.stderr


def test_the_verbs_worker_does_not_link_simgrid():
    needed = run("readelf", "-d", BUILD / "libexec/weft/weft-verbs").stdout
    assert "libibverbs.so" in needed and "simgrid" not in needed


@pytest.mark.parametrize("arguments", [[], ["--cpus", "0", "--", "true"], ["--kernel", "missing.deb", "true"]])
def test_rxe_refuses_bad_usage(arguments):
    assert "weft rxe" in run(WEFT, "rxe", *arguments, status=2).stderr


def test_the_example_without_mpi_runs_in_the_simulator(tmp_path):
    run(BUILD / "bin/weftcc", ROOT / "docs/runtime/ring.c", "-o", tmp_path / "ring")
    assert weft(tmp_path, "run", "-n", 4, "--", "./ring").stdout == "the 4 ranks add up to 6\n"
    weft(tmp_path, "explore", "--seeds", 10, "-n", 3, "--", "./ring")


def test_each_published_header_stands_alone(tmp_path):
    flags = run("pkg-config", "--cflags", BUILD / "lib/pkgconfig/weft.pc").stdout.split()
    documented = re.findall(r"`(core/\w+/\w+\.h)`", (ROOT / "docs/runtime/api.md").read_text())
    assert len(documented) > 5
    run("cc", "-std=c11", "-Wall", "-Wextra", "-Werror", "-fsyntax-only", *flags,
        *(BUILD / "include/weft" / name for name in documented), cwd=tmp_path)
