"""make bench: prints the figures of docs/performance.md. Arguments choose sections."""
import statistics
import sys
import tempfile
from pathlib import Path

import smpi
from fidelity import profiles, sharing
from harness import BUILD, LIBRARY, WEFT, scenario
from timing import Timing, medians, once

EXAMPLES = LIBRARY / "examples"


def show(what: str, timing: Timing, remark: str = "") -> None:
    print(f"  {what:44} {timing.wall_s:7.3f} s {timing.cpu_s:7.3f} s CPU {timing.peak_mb:6.0f} MB  {remark}",
          flush=True)


def stream(folder: Path, count: int) -> Path:
    return scenario(folder, f"traffic: [fragment: {{from: 0, to: 1, size: 8B, count: {count}}}]",
                    f"stream-{count}.yaml")


def scenarios(folder: Path) -> None:
    """Scenario traffic"""
    pingpong = next(workload for workload in smpi.workloads() if workload.name == "pingpong")
    theirs, ours = medians([smpi.under_smpi(pingpong, folder), [WEFT, "run", stream(folder, 1_000_000)]], folder)
    their_rate, our_rate = 2 * int(pingpong.arguments[0]) / theirs.wall_s, 1e6 / ours.wall_s
    show("SMPI's ping-pong", theirs, f"{their_rate:,.0f} messages/s")
    show("a million 8-byte fragments", ours, f"{our_rate:,.0f} messages/s, {our_rate / their_rate:.1f}x")
    for path in (EXAMPLES / "mixed.yaml", EXAMPLES / "rc-pingpong.yaml", LIBRARY):
        show(path.name, medians([[WEFT, "run", path]], folder)[0])


def outputs(folder: Path) -> None:
    """What traces and captures add to 100,000 small messages"""
    path = stream(folder, 100_000)
    variants = [[], ["--trace", "run.txt"], ["--trace", "run.json"], ["--pcap", "run.pcap"]]
    timings = medians([*([WEFT, "run", path, *options] for options in variants), [WEFT, "view", path]], folder)
    for name, timing in zip([*(" ".join(options) or "plain" for options in variants), "weft view"], timings):
        show(name, timing, f"{timing.wall_s / timings[0].wall_s:.1f}x")


def explore(folder: Path) -> None:
    """Exploring, with one job"""
    ring = scenario(folder, "nodes: 4\ntraffic: [fragment: {pattern: ring, from: all, size: 64B, count: 25}]")
    race = BUILD / "tests" / "races" / "verbs" / "lost_wakeup"
    pair = "programs: [{{node: n0, run: [{0}, {1}, 7000]}}, {{node: n1, run: [{0}, {1}, 7000, n0]}}]"
    fixed = scenario(folder, pair.format(race, "fixed"), "fixed.yaml")
    for what, path, seeds in (("four ranks, 100 small messages", ring, 3000),
                              ("two verbs processes, 50 round trips", fixed, 200)):
        (timing,) = medians([[WEFT, "explore", path, "--seeds", seeds, "--jobs", 1]], folder)
        show(what, timing, f"{seeds / timing.wall_s:,.0f} seeds/s")
    buggy = scenario(folder, pair.format(race, "buggy"), "buggy.yaml")
    show("finding and shrinking a lost wake-up",
         medians([[WEFT, "explore", buggy, "--jobs", 1]], folder, status=1)[0])


def scaling(folder: Path) -> None:
    """Cost per operation as queues and tables grow"""
    for program in sorted((BUILD / "bench").iterdir()):
        print(once([program], folder).output, flush=True)


def mpi(folder: Path) -> None:
    """The same MPI programs under SMPI and weft"""
    speedups = []
    for workload in smpi.workloads():
        theirs, ours = medians([smpi.under_smpi(workload, folder), smpi.under_weft(workload, folder)], folder)
        speedups.append(theirs.wall_s / ours.wall_s)
        show(f"{workload.name}, SMPI", theirs)
        show(f"{workload.name}, weft", ours,
             f"{speedups[-1]:.1f}x the speed, {ours.peak_mb / theirs.peak_mb:.1f}x the memory")
    print(f"  geometric mean of all {len(speedups)}: {statistics.geometric_mean(speedups):.1f}x")


def ranks(folder: Path) -> None:
    """Many ranks on one switch"""
    def ring(count: int, laps: int) -> smpi.Command:
        return smpi.under_weft(smpi.Workload("", "ring.c", str(count), "star16384.xml", [str(laps)]), folder)

    start = smpi.under_weft(smpi.Workload("", "startup.c", "16384", "star16384.xml", []), folder)
    show("starting 16,384 ranks", once(start, folder))
    for count, laps in ((1024, 160), (16384, 10)):
        short, long = medians([ring(count, laps), ring(count, 10 * laps)], folder, runs=1)
        show(f"a ring of {count:,} ranks, {laps} laps", short)
        show(f"a ring of {count:,} ranks, {10 * laps} laps", long,
             f"{(long.cpu_s - short.cpu_s) / (9 * laps * count) * 1e6:.2f} us for each further message")


SECTIONS = {section.__name__: section for section in (scenarios, outputs, explore, scaling, mpi, ranks,
                                                    profiles, sharing)}

if __name__ == "__main__":
    if set(sys.argv[1:]) - set(SECTIONS):
        sys.exit(f"error: the sections are {', '.join(SECTIONS)}")
    failures = []
    for name in sys.argv[1:] or SECTIONS:
        print(SECTIONS[name].__doc__, flush=True)
        with tempfile.TemporaryDirectory() as scratch:
            try:
                SECTIONS[name](Path(scratch))
            except SystemExit as failure:
                print(failure, flush=True)
                failures.append(name)
    if failures:
        sys.exit(f"error: failed sections: {', '.join(failures)}")
