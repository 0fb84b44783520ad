"""Help, `weft init`, `weft doctor`, and an installed tree."""
import os
import re
import shutil

import pytest
import yaml
from harness import BUILD, LIBRARY, ROOT, WEFT, run


def test_every_command_and_option_is_in_the_manual():
    manual = (ROOT / "docs" / "commands.md").read_text()
    commands = re.findall(r"^  ([a-z]+) ", run(WEFT, "--help").stdout, re.M)
    assert {"run", "explore", "replay", "check", "view", "merge", "rxe"} <= set(commands)
    for words in [[command] for command in commands] + [["run", "--backend", "verbs"]]:
        assert f"weft {words[0]}" in manual
        options = re.findall(r"^ +(?:-., )?(--[a-z-]+)", run(WEFT, *words, "--help").stdout, re.M)
        assert [option for option in options if f"`{option}" not in manual] == []
    for command in "run", "rxe":
        assert run(WEFT, "help", command).stdout == run(WEFT, command, "--help").stdout


@pytest.mark.parametrize("ci, path", [("github", ".github/workflows/weft.yml"), ("gitlab", ".gitlab-ci.yml")])
def test_init_writes_a_ci_file_whose_commands_pass(tmp_path, ci, path):
    run(WEFT, "init", "--ci", ci, tmp_path)
    text = (tmp_path / path).read_text()
    assert isinstance(yaml.safe_load(text), dict)
    commands = re.findall(r"weft ((?:run|explore) .*)", text)
    assert len(commands) == 2
    for command in commands:
        run(WEFT, *command.replace("200", "10").split(), cwd=tmp_path)


def test_init_replaces_nothing(tmp_path):
    (tmp_path / ".gitlab-ci.yml").write_text("mine")
    assert "kept ./.gitlab-ci.yml" in run(WEFT, "init", "--ci", "gitlab", cwd=tmp_path).stdout
    assert (tmp_path / ".gitlab-ci.yml").read_text() == "mine"


def test_doctor_tries_things_and_gives_remedies(tmp_path):
    assert "yes  unmodified verbs programs" in run(WEFT, "doctor").stdout
    for part in ("bin/weft", "libexec/weft/weft-verbs"):
        (tmp_path / part).parent.mkdir(parents=True)
        shutil.copy(BUILD / part, tmp_path / part)
    partial = tmp_path / "bin" / "weft"
    assert "no   simulated scenarios: build the simulator" in run(partial, "doctor").stdout
    assert "make BACKEND=sim" in run(partial, "run", LIBRARY / "network", status=3).stderr


def test_an_installed_tree_works_after_it_is_moved(tmp_path):
    # -o keeps make from rebuilding what is under test with other flags.
    environment = {name: value for name, value in os.environ.items() if not name.startswith(("MAKE", "MFLAGS"))}
    run("make", "-o", "all", "install", f"BUILD={BUILD}", f"DESTDIR={tmp_path}/stage", "PREFIX=/opt/weft",
        cwd=ROOT, env=environment)
    root = (tmp_path / "stage/opt/weft").rename(tmp_path / "moved")
    installed = root / "bin" / "weft"
    run(installed, "run", root / "share/weft/library/network/xml-platform.yaml", "--junit", "a.xml", cwd=tmp_path)
    assert "GUID" in run(installed, "run", "-n", 1, "--", "ibv_devices", cwd=tmp_path).stdout
    (tmp_path / "hello.c").write_text(
        "#include <mpi.h>\nint main(int c, char **v) { MPI_Init(&c, &v); return MPI_Finalize(); }\n")
    run(root / "bin" / "weftcc", "hello.c", "-o", "hello", cwd=tmp_path)
    run(root / "bin" / "weftexec", "-n", 2, "./hello", cwd=tmp_path)
    flags = run("pkg-config", "--cflags", "--libs", root / "lib/pkgconfig/weft-mpi.pc").stdout.split()
    run("cc", "hello.c", "-o", "plain", *flags, cwd=tmp_path)
    run(installed, "run", "--strict", "-n", 2, "./plain", cwd=tmp_path)
    assert all((root / f"share/man/man1/{path.name}.1").exists() for path in (root / "bin").iterdir())

    assert r"\-\-keep\-going" in (root / "share/man/man1/weft-explore.1").read_text()
    completed = run("bash", "-c", '. "$0"; COMP_WORDS=(weft run --ju); COMP_CWORD=2; _weft "$1"; echo $COMPREPLY',
                    root / "share/bash-completion/completions/weft", installed)
    assert completed.stdout == "--junit\n"
