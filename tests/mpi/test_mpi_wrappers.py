"""weftcc and weftexec, as build systems and test suites use them."""
import json
import os
import re
import shlex

import pytest
from harness import BUILD, ROOT, run, weft

WEFTCC = BUILD / "bin" / "weftcc"
WEFTEXEC = BUILD / "bin" / "weftexec"
PROJECT = ROOT / "tests" / "mpi" / "project"
HOSTING = BUILD / "tests" / "mpi" / "programs" / "hosting"


def test_cmake_project_passes_and_hides_a_race(tmp_path):
    run("cmake", "-S", PROJECT, "-B", tmp_path, f"-DMPI_C_COMPILER={WEFTCC}",
        f"-DMPIEXEC_EXECUTABLE={WEFTEXEC}")
    run("cmake", "--build", tmp_path)
    assert "100% tests passed out of 3" in run("ctest", cwd=tmp_path).stdout

    hunt = run("ctest", "-j2", "--output-on-failure", cwd=tmp_path, status=None,
               env=os.environ | {"WEFT_OPTIONS": "--seeds 100"})
    assert "1 tests failed out of 3" in hunt.stdout and "gather (Failed)" in hunt.stdout
    assert "order of parts: wrong" in hunt.stdout and "weft replay" in hunt.stdout


def test_separate_compilation_and_libraries(tmp_path):
    run(WEFTCC, "-c", PROJECT / "exchange.c", PROJECT / "report.c", cwd=tmp_path)
    run(WEFTCC, "-shared", PROJECT / "tally.c", "-o", "libtally.so", cwd=tmp_path)
    shown = run(WEFTCC, "-show", "exchange.o", "report.o", "-L.", "-ltally", "-Wl,-rpath,$ORIGIN",
                "-o", "my program").stdout
    run(*shlex.split(shown.replace("\\$", "$")), cwd=tmp_path)
    assert run(WEFTEXEC, "-np", 3, "./my program", "long", cwd=tmp_path).stdout == "sum: right\n" * 3

    refused = weft(tmp_path, "run", "-n", 1, "--", "./libtally.so", status=2)
    assert "it is a library" in refused.stderr
    (tmp_path / "libtally.so").unlink()
    refused = weft(tmp_path, "run", "-n", 1, "--", "./my program", status=2)
    assert "libtally.so" in refused.stderr


def test_an_undefined_function_fails_the_link(tmp_path):
    done = run(WEFTCC, PROJECT / "exchange.c", cwd=tmp_path, status=1)
    assert "tally_shift" in done.stderr


def test_questions_reach_the_compiler_alone():
    assert run(WEFTCC, "-dumpversion").stdout == run("cc", "-dumpversion").stdout
    shown = run(WEFTCC, "-show", "-c", "a.c", env=os.environ | {"WEFT_CC": "other -m64"}).stdout
    assert shown.startswith("other -m64 ") and "-lweft" not in shown
    assert run(WEFTCC, "--showme:libs").stdout == "weft-mpi\n"


def test_weftexec_takes_other_launchers_options(tmp_path):
    (tmp_path / "inner").mkdir()
    done = run(WEFTEXEC, "--oversubscribe", "--bind-to", "none", "-wdir", "inner", "-x", "A=1",
               "-genv", "B", "2", "--seed", "3", "-n", 2, HOSTING, "streams", cwd=tmp_path)
    assert "1 read nothing" in done.stdout and (tmp_path / "inner" / "redirected").exists()


@pytest.mark.parametrize("command", [
    ["env", "GREETING=hello", "bin/hosting", "greets", "one $word"],
    ["sh", "-c", "GREETING=hello bin/hosting greets 'one $word' | cat"],
    ["bin/script", "one $word"],
], ids=["env", "shell", "script"])
@pytest.mark.parametrize("options", ["", "--seeds 3"])
def test_weftexec_sees_through_wrappers(tmp_path, command, options):
    (tmp_path / "bin").mkdir()
    (tmp_path / "bin" / "hosting").symlink_to(HOSTING)
    script = tmp_path / "bin" / "script"
    script.write_text('#!/bin/sh\nexport GREETING=hello\nexec "$(dirname "$0")/hosting" greets "$@"\n')
    script.chmod(0o755)
    environment = os.environ | {"WEFT_OPTIONS": options}
    # The program loads the real library first, and a sanitizer in that must come before libc.
    if sanitizer := re.search(r"/\S*libasan\S*", run("ldd", HOSTING).stdout):
        environment |= {"LD_PRELOAD": sanitizer[0], "LSAN_OPTIONS": "detect_leaks=0"}
    done = run(WEFTEXEC, "-n", 2, *command, cwd=tmp_path, env=environment)
    assert done.stdout == "hello one $word of 2\n" * 2


def test_weftexec_runs_other_scripts_once_for_each_rank_and_looks_here(tmp_path):
    (tmp_path / "say-rank").write_text("#!/bin/sh\necho $WEFT_RANK\n")
    (tmp_path / "say-rank").chmod(0o755)
    assert sorted(run(WEFTEXEC, "-n", 2, "say-rank", cwd=tmp_path).stdout.split()) == ["0", "1"]


@pytest.mark.parametrize("command, complaint", [
    ([WEFTEXEC], "no program"),
    ([WEFTEXEC, "-n"], "needs a value"),
    ([WEFTEXEC, "-hostfile", "hosts", HOSTING], "unknown option -hostfile"),
    ([WEFTEXEC, HOSTING, ":", HOSTING], "one program"),
    ([WEFTCC, "-static", "a.c"], "-static is not supported"),
    ([WEFTCC, "-showme:everything"], "takes compile"),
])
def test_bad_usage_is_explained(command, complaint):
    assert complaint in run(*command, status=2).stderr


def test_every_explored_run_gets_the_input_and_so_does_its_replay(tmp_path):
    command = [WEFTEXEC, "--seeds", 3, "--json", "result.json", "-n", 2, HOSTING, "fails_on_input"]
    run(*command, input="pass\n", cwd=tmp_path)
    run(*command, input="fail\n", cwd=tmp_path, status=1)
    replay = json.loads((tmp_path / "result.json").read_text())["runs"][0]["failure"]["replay"]
    weft(tmp_path, "replay", replay, status=1)
    assert "UTF-8 text" in run(*command, input="\0", cwd=tmp_path, status=2).stderr


def test_exploring_leaves_alone_a_pipe_that_the_program_does_not_read(tmp_path):
    done = run("sh", "-c", '"$@" && cat', "sh", WEFTEXEC, "--seeds", 3, "-n", 2, HOSTING, "globals",
               input="the next command's", cwd=tmp_path)
    assert done.stdout.endswith("the next command's")


def test_the_printed_command_keeps_variables_and_folder(tmp_path):
    (tmp_path / "inner").mkdir()
    (tmp_path / "inner" / "hosting").symlink_to(HOSTING)
    done = run(WEFTEXEC, "-wdir", "inner", "-x", "MODE=a: b", "./hosting", "fails_on_variable", cwd=tmp_path, status=1)
    run("sh", "-c", done.stderr.split("replay: ")[1], cwd=tmp_path, status=1)
    weft(tmp_path, "replay", *tmp_path.glob("inner/weft-out/*.replay"), status=1)
