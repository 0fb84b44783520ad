"""Latency and bandwidth on Soft-RoCE: perftest, weft and Open MPI over UCX, in one guest."""
import math
import statistics
import sys
import tempfile
from pathlib import Path

from guest import Guest
from harness import BUILD, ROOT, run

ROUNDS = 5
ATTEMPTS = 10
MAX_LATENCY_RATIO = 1.5
MIN_BANDWIDTH_RATIO = 0.8

PERFTEST = """
{0} -d rxe0 -x 1 -F >/dev/null &
until ss -Hltn sport = :18515 | grep -q .; do sleep 0.1; done
{0} -d rxe0 -x 1 -F localhost && wait
"""
OPEN_MPI = ("UCX_IB_GID_INDEX=0 UCX_TLS=rc_verbs,ud_verbs UCX_NET_DEVICES=rxe0:1 mpirun.openmpi --allow-run-as-root "
            "--oversubscribe -n 2 --mca pml ucx --mca pml_ucx_tls any --mca pml_ucx_devices any "
            "--mca btl self --mca mpi_yield_when_idle 0 ../pair-openmpi")


def perftest(guest: Guest, command: str, size: int, column: int) -> float:
    """It prints 0 or inf when it cannot calibrate its clock, and is then run again."""
    for _ in range(ATTEMPTS):
        rows = [line.split() for line in guest.shell(PERFTEST.format(f"{command} -s {size}")).stdout.splitlines()]
        figure = next(float(row[column]) for row in rows if row[:1] == [str(size)])
        if 0 < figure < math.inf:
            return figure
    sys.exit(f"{command} cannot calibrate its clock; try on an idle machine")


def pair(guest: Guest, command: str) -> tuple[float, float]:
    latency, bandwidth = guest.shell(command).stdout.split()[-2:]
    return float(latency), float(bandwidth)


def measure(guest: Guest) -> dict[str, tuple[float, float]]:
    return {
        "perftest": (perftest(guest, "ib_send_lat -n 2000", 8, 4),
                     perftest(guest, "ib_write_bw -n 96 -t 32", 1 << 20, 3)),
        "weft": pair(guest, "weft run --backend verbs -n 2 -- ../pair-weft"),
        "Open MPI over UCX": pair(guest, OPEN_MPI),
    }


def main() -> int:
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        source = ROOT / "tests" / "rxe" / "pair.c"
        run(BUILD / "bin" / "weftcc", "-O2", source, "-o", folder / "pair-weft")
        run("mpicc.openmpi", "-O2", source, "-o", folder / "pair-openmpi")
        guest = Guest(folder)
        try:
            rounds = [measure(guest) for _ in range(ROUNDS)]
        finally:
            guest.close()

    print(f"{'':20}{'8 B one way, us':>28}{'1 MiB, MiB/s':>28}   (median and range of {ROUNDS} rounds)")
    medians = {}
    for who in rounds[0]:
        columns = list(zip(*(one[who] for one in rounds)))
        medians[who] = [statistics.median(column) for column in columns]
        cells = (f"{statistics.median(c):.1f} ({min(c):.1f} to {max(c):.1f})" for c in columns)
        print(f"{who:20}" + "".join(f"{cell:>28}" for cell in cells))
    latency, bandwidth = (ours / theirs for ours, theirs in zip(medians["weft"], medians["perftest"]))
    print(f"weft's latency is {latency:.2f}x ib_send_lat's (wanted: at most {MAX_LATENCY_RATIO}x)")
    print(f"weft's bandwidth is {bandwidth:.0%} of ib_write_bw's (wanted: at least {MIN_BANDWIDTH_RATIO:.0%})")
    return 0 if latency <= MAX_LATENCY_RATIO and bandwidth >= MIN_BANDWIDTH_RATIO else 1


if __name__ == "__main__":
    sys.exit(main())
