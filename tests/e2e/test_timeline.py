"""--pcap, Chrome traces, and the page that weft view writes."""
import json
import re

import pytest

from harness import BUILD, ROOT, WEFT, run, scenario, weft

TRAFFIC = """
name: "<script>window.broken = 1</script>"
traffic:
  - fragment: {from: 0, to: 1, size: [0B, 5B, 9000B, 100KiB], count: 4}
faults:
  - drop: {from: n0, to: n1, traffic: connections, skip: 12, count: 1}
"""

# The first and middle opcodes of each operation, and those that end it.
OPCODES = {
    "send": ({0, 1}, {2, 4, 100}),
    "rdma_write": ({6, 7}, {8, 10}),
    "write": ({6, 7}, {8, 10}),
    "ack": (set(), {17}),
    "sequence_nak": (set(), {17}),
}


TEXTS = """
#include <mpi.h>
#include <stdio.h>
static char text[100000];
int main(int argc, char **argv)
{
    int rank;
    MPI_Init(&argc, &argv);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    for (int i = 0; i < 10000; i++)
        sprintf(text + 9 * i, "word%04d ", i);
    MPI_Bcast(text + 9 * 7, 9, MPI_CHAR, 0, MPI_COMM_WORLD);
    MPI_Bcast(text, 90000, MPI_CHAR, 1, MPI_COMM_WORLD);
    return MPI_Finalize();
}
"""
NO_GUESSING = re.search(r"tshark -r run.pcap (.*)", (ROOT / "docs" / "races.md").read_text())[1].split()


def decode(capture, *fields, options=()):
    arguments = [*options, *(word for field in (*fields, "_ws.col.Info") for word in ("-e", field))]
    lines = run("tshark", "-n", "-r", capture, "-o", "ip.check_checksum:TRUE", "-T", "fields",
                *arguments).stdout.splitlines()
    # Some complaints appear only in the summary column, which comes last.
    assert not [line for line in lines if re.search("malformed|limited", line, re.I)]
    return [line.split("\t")[:-1] for line in lines]


def test_a_capture_decodes_and_matches_the_trace(tmp_path):
    weft(tmp_path, "run", scenario(tmp_path, TRAFFIC), "--pcap", "run.pcap", "--trace", "run.txt")
    packets = decode(tmp_path / "run.pcap", "infiniband.bth.opcode", "infiniband.bth.psn",
                     "infiniband.bth.destqp", "_ws.malformed", "ip.checksum.status", "frame.len")
    assert {(packet[3], packet[4]) for packet in packets} == {("", "1")}
    assert max(int(packet[5]) for packet in packets) == 4096 + 74, "the MTU, and the headers of a write"

    sends = re.findall(r"device.send op=(\w+) .* peer_qp=(\d+) psn=(\d+) length=(\d+)",
                       (tmp_path / "run.txt").read_text())
    assert "sequence_nak" in {send[0] for send in sends}
    for operation, queue_pair, psn, length in sends:
        count = max(1, -(-int(length) // 4096))
        for index in range(count):
            opcode, seen_psn, destination = packets.pop(0)[:3]
            assert int(opcode) in OPCODES[operation][index == count - 1]
            assert (int(seen_psn), int(destination, 16)) == (int(psn) + index, int(queue_pair))
    assert not packets


def test_payloads_are_the_program_s_bytes_and_change_nothing(tmp_path):
    (tmp_path / "texts.c").write_text(TEXTS)
    run(BUILD / "bin" / "weftcc", "texts.c", "-o", "texts", cwd=tmp_path)
    digests = {weft(tmp_path, "run", *options, "-n", 2, "--", "./texts").json["runs"][0]["digest"]
               for options in ([], ["--pcap", "headers.pcap"], ["--pcap", "run.pcap", "--payloads"])}
    assert len(digests) == 1
    assert b"word0007" not in (tmp_path / "headers.pcap").read_bytes()
    packets = decode(tmp_path / "run.pcap", "ip.src", "data.data", "_ws.malformed", options=NO_GUESSING)
    assert not any(packet[2] for packet in packets)
    first, second = (b"".join(bytes.fromhex(data) for source, data, _ in packets if source == f"198.18.0.{host}")
                     for host in (1, 2))
    assert re.findall(rb"word\d{4}", first) == [b"word0007"]
    # Headers and padding cut a word where one message ends.
    words = re.findall(rb"word(\d{4})", second)
    assert words == sorted(set(words)) and len(words) > 9990
    assert "needs --pcap" in weft(tmp_path, "run", "--payloads", "-n", 2, "--", "./texts", status=2).stderr


def test_a_capture_decodes_reads_and_atomics(tmp_path):
    programs = "".join(f"  - {{node: n{node}, run: [{tool}, -n, 5, -p, {port}{size}{', n0' * node}]}}\n"
                       for tool, port, size in (("ib_read_bw", 7001, ", -s, 9000"), ("ib_atomic_bw", 7002, ""))
                       for node in (0, 1))
    weft(tmp_path, "run", scenario(tmp_path, "programs:\n" + programs), "--pcap", "run.pcap", "--payloads")
    packets = decode(tmp_path / "run.pcap", "infiniband.bth.opcode", "_ws.malformed", "data.len", options=NO_GUESSING)
    assert {tuple(packet) for packet in packets} == {
        ("12", "", ""), ("13", "", "4096"), ("14", "", "4096"), ("15", "", "808"), ("18", "", ""), ("20", "", "")}


def test_a_chrome_trace_is_json_with_the_same_events(tmp_path):
    path = scenario(tmp_path, TRAFFIC)
    for name in ("run.txt", "run.json"):
        weft(tmp_path, "run", path, path, "--trace", name)
    events = json.loads((tmp_path / "run.json").read_text())
    lines = (tmp_path / "run.txt").read_text().splitlines()
    assert [event["ts"] for event in events if event["ph"] == "X"] == [float(line.split()[0]) for line in lines]
    assert {"rank 0", "rank 1", "n1"} <= {event["args"]["name"] for event in events if event["ph"] == "M"}
    assert "proxy n1" in {event["args"].get("opener") for event in events}


def test_the_page_is_self_contained_and_holds_no_markup_from_the_scenario(tmp_path):
    run(WEFT, "view", scenario(tmp_path, TRAFFIC), cwd=tmp_path)
    page = (tmp_path / "scenario.html").read_text()
    assert page.count("<script") == 3
    assert not re.search(r"\b(src|href)=", page)


def test_a_capture_holds_immediate_data_and_the_timer_of_a_refusal(tmp_path):
    weft(tmp_path, "run", "--pcap", "run.pcap", "-n", 1, "--", BUILD / "tests" / "verbs_probe")
    packets = decode(tmp_path / "run.pcap", "infiniband.immdt", "infiniband.aeth.syndrome.timer", "_ws.malformed")
    assert [any(column) for column in zip(*packets)] == [True, True, False]


def test_view_shows_the_seed_asked_for(tmp_path):
    path = scenario(tmp_path, TRAFFIC)
    run(WEFT, "view", path, "--seed", 5, "--html", "a b/five.html", cwd=tmp_path)
    digest = weft(tmp_path, "run", path, "--seed", 5).json["runs"][0]["digest"]
    assert f'"digest":"{digest}"' in (tmp_path / "a b" / "five.html").read_text()


def test_view_says_when_a_recording_no_longer_fits(tmp_path):
    (tmp_path / "program").write_text("exit 1")
    replay = weft(tmp_path, "run", "-n", 1, "--", "sh", "program", status=1).json["runs"][0]["failure"]["replay"]
    run(WEFT, "view", replay, cwd=tmp_path)
    (tmp_path / "program").write_text("sleep 1")
    assert "no longer fits" in run(WEFT, "view", replay, cwd=tmp_path, status=3).stderr


@pytest.mark.parametrize("arguments, complaint", [
    ([], "give a replay file or a scenario"),
    (["a.yaml", "b.yaml"], "give one file"),
    (["missing.replay"], "No such file"),
    (["run.replay", "--seed", 1], "a replay file has its own"),
])
def test_view_refuses_bad_usage(tmp_path, arguments, complaint):
    assert complaint in run(WEFT, "view", *arguments, cwd=tmp_path, status=2).stderr


@pytest.mark.parametrize("arguments, status", [
    (["--timeout", "0.5", "-n", 1, "--", "sh", "-c", "while :; do :; done"], 3),
    (["-n", 1, "--", "./unbuilt"], 2), (["missing.yaml"], 2)], ids=["timeout", "program", "scenario"])
def test_a_run_that_is_cut_short_leaves_no_partial_file(tmp_path, arguments, status):
    run(WEFT, "run", "--trace", "trace.json", "--pcap", "packets.pcap", *arguments, cwd=tmp_path, status=status)
    assert list(tmp_path.iterdir()) == []
