"""Commands that run one MPI source under weft, with its defaults, and under SimGrid's SMPI, tuned."""
from pathlib import Path
from typing import NamedTuple

from harness import BUILD, WEFT
from timing import Command, once

SOURCES = Path(__file__).resolve().parent / "mpi"
TUNING = ["--cfg=smpi/simulate-computation:no", "--cfg=network/model:CM02", "--cfg=network/crosstraffic:0",
          "--cfg=contexts/stack-size:128", "--log=root.thres:warning"]


class Workload(NamedTuple):
    name: str
    source: str
    ranks: str
    platform: str
    arguments: list[str]


def workloads() -> list[Workload]:
    rows = [line.split() for line in (SOURCES / "workloads.txt").read_text().splitlines()]
    return [Workload(*row[:4], row[4:]) for row in rows if row and not row[0].startswith("#")]


def under_smpi(workload: Workload, folder: Path) -> Command:
    source = SOURCES / workload.source
    once(["smpicc", "-O2", source, "-o", "smpi"], folder)
    (folder / "hosts").write_text("".join(f"n{i}\n" for i in range(int(workload.ranks))))
    sharing = [] if "NEEDS_PRIVATE_GLOBALS" in source.read_text() else ["--cfg=smpi/privatization:no"]
    return ["smpirun", "-hostfile", "hosts", "-np", workload.ranks, "-platform",
            SOURCES / workload.platform, *TUNING, *sharing, "./smpi", *workload.arguments]


def under_weft(workload: Workload, folder: Path) -> Command:
    program = folder / Path(workload.source).stem
    once([BUILD / "bin" / "weftcc", "-O2", SOURCES / workload.source, "-o", program], folder)
    return [WEFT, "run", "-n", workload.ranks, "--platform", SOURCES / workload.platform, "--", program,
            *workload.arguments]
