"""The steps of `make coverage` that lcov lacks. Run from the project's root."""
import argparse
import base64
import difflib
import hashlib
import re
import sys
from collections import defaultdict
from dataclasses import dataclass, field
from pathlib import Path

FOLDERS = ("core", "sim", "transports", "scenarios")


@dataclass
class Source:
    lines: dict[int, int] = field(default_factory=dict)
    branches: dict[tuple[int, str], int] = field(default_factory=dict)
    sums: dict[int, str] = field(default_factory=dict)  # Of each line's text.


def read(*paths: Path) -> dict[str, Source]:
    """Adds up tracefiles, with their sources' names made relative to the root."""
    sources: dict[str, Source] = defaultdict(Source)
    source = Source()
    for path in paths:
        for record in path.read_text().splitlines():
            kind, _, rest = record.partition(":")
            if kind == "SF":
                source = sources[rest.removeprefix(f"{Path.cwd()}/")]
            elif kind == "DA":
                line, hits, *checksum = rest.split(",")
                source.lines[int(line)] = source.lines.get(int(line), 0) + max(int(hits), 0)
                source.sums[int(line)] = "".join(checksum)
            elif kind == "BRDA":
                line, name = rest.split(",", 1)
                name, hits = name.rsplit(",", 1)
                key = int(line), name
                source.branches[key] = source.branches.get(key, 0) + (int(hits) if hits.isdigit() else 0)
    return {name: source for name, source in sorted(sources.items()) if name.split("/")[0] in FOLDERS}


def assertion_lines(text: str) -> set[int]:
    return {line for found in re.finditer(r"WEFT_ASSERT\([^;]*;", text)
            for line in range(text.count("\n", 0, found.start()) + 1, text.count("\n", 0, found.end()) + 2)}


def join(options: argparse.Namespace) -> bool:
    """Files that never ran count too. Only the branches of assertions are left out."""
    reached = read(options.reached)
    with options.output.open("w") as out:
        for name, source in read(options.built, options.reached).items():
            if not Path(name).exists():  # An earlier build left its notes behind.
                continue
            text = Path(name).read_text()
            texts, skipped = text.splitlines(), assertion_lines(text)
            print(f"SF:{name}", file=out)
            branches = {key: hits for key, hits in reached.get(name, source).branches.items() if key[0] not in skipped}
            for (line, branch), hits in sorted(branches.items()):
                print(f"BRDA:{line},{branch},{hits}", file=out)
            for line, hits in sorted(source.lines.items()):
                print(f"DA:{line},{hits},{checksum_of(texts[line - 1])}", file=out)
            for kind, counts in (("BR", branches.values()), ("L", source.lines.values())):
                print(f"{kind}F:{len(counts)}\n{kind}H:{sum(hits > 0 for hits in counts)}", file=out)
            print("end_of_record", file=out)
    return True


def checksum_of(line: str) -> str:
    """As lcov's own: MD5, in base 64 without padding."""
    return base64.b64encode(hashlib.md5(line.encode()).digest()).decode().rstrip("=")


def percent(counts: list[int]) -> float:
    return 100 * sum(hits > 0 for hits in counts) / len(counts) if counts else 100


def meets_floors(sources: dict[str, Source], floors: dict[str, list[float]]) -> bool:
    good = True
    print(f"{'folder':12} {'lines':>7} {'branches':>9}")
    for folder in FOLDERS:
        members = [source for name, source in sources.items() if name.startswith(f"{folder}/")]
        lines = percent([hits for source in members for hits in source.lines.values()])
        branches = percent([hits for source in members for hits in source.branches.values()])
        least_lines, least_branches = floors.get(folder, (0, 0))
        low = lines < least_lines or branches < least_branches
        print(f"{folder:12} {lines:6.1f}% {branches:8.1f}%"
              + (f"  below the floors of {least_lines:g}% and {least_branches:g}%" if low else ""))
        good &= not low
    return good


def silent_probes(sources: dict[str, Source]) -> list[str]:
    hits: dict[str, int] = defaultdict(int)
    for name, source in sources.items():
        for line, text in enumerate(Path(name).read_text().splitlines(), 1):
            for probe in re.findall(r'WEFT_PROBE\("([^"]+)"', text):
                hits[probe] += source.lines.get(line, 0)
    return sorted(probe for probe, count in hits.items() if count == 0)


def compare(sources: dict[str, Source], base: dict[str, Source]) -> None:
    """Lines are paired by their text, so that code which merely moved is neither gained nor lost."""
    for name, source in sources.items():
        before = base.get(name, Source())
        old, new = sorted(before.lines), sorted(source.lines)
        matcher = difflib.SequenceMatcher(None, [before.sums[line] for line in old],
                                          [source.sums[line] for line in new], autojunk=False)
        was = {new[block.b + i]: before.lines[old[block.a + i]] > 0
               for block in matcher.get_matching_blocks() for i in range(block.size)}
        for verb, then, now in (("gained", False, True), ("lost", True, False), ("new, not run", None, False)):
            lines = [str(line) for line in new if was.get(line) is then and (source.lines[line] > 0) is now]
            if lines:
                print(f"{verb}: {name}: {', '.join(lines)}")


def judge(options: argparse.Namespace) -> bool:
    sources = read(options.tracefile)
    if options.base:
        compare(sources, read(options.base))
    rows = [line.split() for line in options.floors.read_text().splitlines()] if options.floors else []
    good = meets_floors(sources, {row[0]: list(map(float, row[1:])) for row in rows if row and row[0] != "#"})
    silent = silent_probes(sources)
    print(f"probes never fired: {', '.join(silent) or 'none'}")
    return good and not (silent and options.floors)


def main() -> bool:
    parser = argparse.ArgumentParser(description=__doc__)
    steps = parser.add_subparsers(required=True)
    step = steps.add_parser("join")
    step.set_defaults(run=join)
    for name in ("built", "reached", "output"):
        step.add_argument(name, type=Path)
    step = steps.add_parser("judge")
    step.set_defaults(run=judge)
    for name in ("tracefile", "--floors", "--base"):
        step.add_argument(name, type=Path)
    options = parser.parse_args()
    return options.run(options)


if __name__ == "__main__":
    sys.exit(not main())
