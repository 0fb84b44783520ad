"""core makes no system call, and dependencies between folders point one way."""
import re

import pytest

from harness import BUILD, INSTRUMENTED, ROOT, run

# Functions of memory and text alone, the way to abort, and what compilers and linkers add.
ALLOWED = re.compile(r"""(__)?(mem(chr|cmp|cpy|move|set)|bcmp|str(cmp|cspn|len|nlen)|v?snprintf|qsort|bsearch)(_chk)?
                         |__assert_fail|__stack_chk_fail|_GLOBAL_OFFSET_TABLE_|__(start|stop)_weft_\w+
                         |__(mul[sdx]c3|extendxftf2|trunctfxf2)|__(asan|ubsan|gcov)_\w+""", re.X)

# MPI's calls take no object, so core declares these for whoever hosts the program to define.
MPI_HOST = {"weft_host_open", "weft_host_close", "weft_mpi_current"}


def symbols(objects, *options):
    return set(run("nm", "--format=just-symbols", "--extern-only", *options, *objects).stdout.split())


@pytest.mark.skipif(INSTRUMENTED, reason="this build keeps xxHash's unused functions, which call malloc")
def test_core_uses_nothing_outside_itself_but_pure_functions():
    objects = [BUILD / "obj" / source.relative_to(ROOT).with_suffix(".o") for source in ROOT.glob("core/**/*.c")]
    assert len(objects) > 50
    outside = symbols(objects, "--undefined-only") - symbols(objects, "--defined-only")
    assert "memcpy" in outside
    assert {name for name in outside if not ALLOWED.fullmatch(name)} == MPI_HOST


@pytest.mark.parametrize("folder, usable", [("core", ("core/",)),
                                            ("transports/verbs", ("core/base/", "transports/verbs/")),
                                            ("transports/posix", ("core/base/", "transports/posix/")),
                                            ("transports", ("core/", "transports/")),
                                            ("sim", ("core/base/", "sim/"))])
def test_includes_follow_the_layers(folder, usable):
    includes = {(str(source.relative_to(ROOT)), name) for source in ROOT.glob(f"{folder}/**/*.[ch]")
                for name in re.findall(r'^#include "(.*/.*)"', source.read_text(), re.M)}
    assert includes
    assert sorted(pair for pair in includes if not pair[1].startswith(usable)) == []
