"""A scenario as people save it gives the same run, and one past a limit is refused quickly."""
import resource

import pytest
from harness import BUILD, WEFT, run, scenario, weft

CLEAN = """\
nodes: 3
network:
  topology: fat-tree
  bandwidth: 100Gbps
  latency: 10us
traffic:
  - fragment: {from: [0, 1], to: 2, size: 1KiB, count: 100}
faults:
  - drop: {from: n0, probability: 0.05}
"""

FORMS = {
    "crlf and bom": ("\ufeff" + CLEAN.replace("\n", "\r\n")).encode(),
    "cr": CLEAN.replace("\n", "\r").encode(),
    "utf-16": CLEAN.encode("utf-16"),
    "markers and comments": ("# é\n---\n" + CLEAN.replace("\n", "  # note\n\n") + "...").encode(),
    "json": b'{"nodes": "3", "network": {"topology": "Fat_Tree", "bandwidth": "12.5 GB/s", "latency": "0.01ms"},'
            b'"traffic": [{"fragment": {"from": "0-1", "to": [2], "size": 1024, "count": 1e2}}],'
            b'"faults": {"drop": {"from": 0, "probability": "5%"}}}',
    "units": CLEAN.replace("100Gbps", "100 Gb/s").replace("10us", "10µs").replace("1KiB", "1_024 B").encode(),
    "spaces and accents in the name é": CLEAN.replace("10us", "10 us").replace("count: 100", "count: '1_00'").encode(),
    "anchors": ("x-base: &base {to: 2, count: 100, size: 9}\n" + CLEAN.replace(
        "to: 2, size: 1KiB, count: 100", "<<: *base, size: 1 kib")).encode(),
}


def test_every_form_gives_the_same_digest(tmp_path):
    scenario(tmp_path, CLEAN)
    for name, content in FORMS.items():
        (tmp_path / f"{name}.yaml").write_bytes(content)
    runs = weft(tmp_path, "run", ".").json["runs"]
    assert len(runs) == len(FORMS) + 1 and len({entry["digest"] for entry in runs}) == 1


def doubling(levels, leaf):
    return f"x-0: &a0 {leaf}\n" + "".join(f"x-{n + 1}: &a{n + 1} [*a{n}, *a{n}]\n" for n in range(levels))


def capped():
    resource.setrlimit(resource.RLIMIT_CPU, (30, 30))
    # A sanitizer reserves terabytes of addresses.
    if "-fsanitize" not in (BUILD / "flags").read_text():
        resource.setrlimit(resource.RLIMIT_AS, (1 << 30, 1 << 30))


ITEM = "- fragment: {from: 0, to: 1}\n"
PAST_A_LIMIT = {
    "brackets": ("nodes: " + "[" * 1_000_000, "limit of 32 levels"),
    "nested aliases": ("x-0: &a0 1\n" + "".join(f"x-{n + 1}: &a{n + 1} [*a{n}]\n" for n in range(40)), "32 levels"),
    "doubling aliases": (doubling(30, "x"), "limit of 1000000 values"),
    "aliases of long text": (doubling(12, "x" * 1_000_000), "limit of 1000000 values"),
    "items": ("traffic:\n" + ITEM * 10_001, "limit of 10000 items"),
    "items for many ranks": ("nodes: 32768\ntraffic:\n" + ITEM * 513, "limit of 512 items"),
    "ranks": ("nodes: 65536\nranks_per_node: 65536", "limit of 131072 ranks"),
    "expression": ("traffic:\n" + ITEM + "expect: {output: {matches: '((a{999}){999}){999}'}}", "limit on its size"),
    "nodes": ("nodes: 65537", "use 65536 or less"),
    "hosts of a platform": ("traffic:\n" + ITEM + "network:\n platform:\n  content: <cluster radical='1,5-2000000000'/>",
                            "limit of 262144 hosts"),
    "lists of ranks": ("nodes: 2\nranks_per_node: 32768\ntraffic:\n" + "- fragment: {from: 0-65535, to: 0-65535}\n" * 2000,
                       "limit of 512 MiB"),
    "an endless file": ("traffic: [fragment: {csv: /dev/zero}]", "limit of 128 MiB"),
    "recorded messages": ("traffic: [fragment: {csv: long.csv}]", "limit of 2000000 messages"),
}


@pytest.mark.parametrize("name", PAST_A_LIMIT)
def test_input_past_a_limit_is_refused(tmp_path, name):
    text, complaint = PAST_A_LIMIT[name]
    if "long.csv" in text:
        (tmp_path / "long.csv").write_text("time,from,to,size\n" + "0,0,1,8\n" * 2_000_001)
    done = run(WEFT, "check", scenario(tmp_path, text), status=2, preexec_fn=capped)
    assert complaint in done.stderr and len(done.stderr) < 1000


@pytest.mark.parametrize("command, limit", [("check", "128 MiB"), ("merge", "128 MiB"), ("fit", "128 MiB"),
                                            ("replay", "512 MiB")])
def test_a_file_past_the_limit_is_not_read(tmp_path, command, limit):
    with open(tmp_path / "huge", "wb") as file:
        file.truncate(1 << 32)
    assert limit in run(WEFT, command, file.name, status=2, preexec_fn=capped).stderr


def test_endless_output_keeps_only_its_end(tmp_path):
    text = "programs: [run: [sh, -c, 'head -c 80M /dev/zero; echo the end']]\nexpect: {output: {contains: the end}}"
    done = weft(tmp_path, "run", scenario(tmp_path, text), preexec_fn=capped)
    assert "last 32 MiB" in str(done.json["runs"][0]["notes"])
