"""Sections of make bench about simulated time: the adapter profiles, and the sharing of links."""
import csv
import os
import re
import statistics
from pathlib import Path

from harness import BUILD, LIBRARY, ROOT, run, weft
from sharing import PATTERNS, SIZES, duration_ratio

Figures = dict[int, float]  # By size in bytes.
MEASURES = {"latency": "osu_latency_us", "bandwidth": "osu_bw_MBps"}
HELD_OUT = [2 * 4**i for i in range(11)]


def simulate(folder: Path, profile: str) -> dict[str, Figures]:
    output = weft(folder, "run", "-n", 2, "--set", f"network.profile={profile}", "--", folder / "osu").stdout
    return {measure: {int(size): float(value) for size, value in map(str.split, table.splitlines()[1:])}
            for measure, table in zip(MEASURES, output.split("#")[1:])}


def measured_errors(simulated: dict[str, Figures], table: Path) -> list[str]:
    with table.open(encoding="utf-8-sig") as file:
        rows = {int(row["bytes"]): row for row in csv.DictReader(file)}
    errors = [[abs(simulated[measure][size] / float(rows[size][column]) - 1) for size in HELD_OUT]
              for measure, column in MEASURES.items()]
    return [f"{statistics.median(each):.1%}, {max(each):.1%}" for each in errors]


def profiles(folder: Path) -> None:
    """Adapter profiles: median and worst error on the sizes that the fit left out"""
    run(BUILD / "bin" / "weftcc", "-O1", ROOT / "tests" / "conformance" / "osu_style.c", "-o", folder / "osu")
    tables = os.environ.get("TABLES")
    documented = re.findall(r"^\| `(\S+)` \|.*\| (.*%) \| (.*%) \|$", (ROOT / "docs" / "profiles.md").read_text(), re.M)
    for profile, *recorded in documented:
        simulated = simulate(folder, profile)
        errors = measured_errors(simulated, Path(tables) / f"{profile}.csv") if tables else recorded
        print(f"  {profile:16} simulates {simulated['latency'][8]:.2f} us at 8 B and "
              f"{simulated['bandwidth'][4 << 20]:,.0f} MB/s at 4 MiB; {'measured' if tables else 'recorded'} errors: "
              f"latency {errors[0]}; bandwidth {errors[1]}")
    if not tables:
        print("  Those errors are from docs/profiles.md. TABLES=DIR measures them, against the tables that it describes.")


def sharing(folder: Path) -> None:
    """Shared links, in simulated time"""
    (result,) = weft(folder, "run", LIBRARY / "network" / "service-levels.yaml").json["runs"]
    print("  median latency of small messages: " + ", ".join(
        f"{item['name']} {item['latency_p50_ns'] / 1000:.2f} us" for item in result["traffic"] if item["kind"] == "qos"))
    print(f"  {'16 nodes, time against model: flows':44}" + "".join(f"{size:>8}" for size in SIZES))
    for topology in ("star", "fat-tree", "torus", "dragonfly"):
        for pattern in PATTERNS:
            print(f"  {f'{pattern}, {topology}':44}" + "".join(
                f"{duration_ratio(folder, topology, pattern, size):8.2f}" for size in SIZES), flush=True)
