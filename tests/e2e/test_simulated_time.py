"""Simulated time follows the platform, under both network models."""
import pytest
from harness import scenario, weft
from sharing import PATTERNS, SIZES, duration_ratio

BYTES = 64 << 20
IDEAL_NS = BYTES * 8 / 100  # At the default 100 Gb/s.


def under_both_models(folder, traffic, measure, *settings):
    """The default model's figure, once the other has agreed with it."""
    path = scenario(folder, f"nodes: 3\ntraffic: [fragment: {traffic}]")
    hybrid, flows = (
        weft(folder, "run", path, "--set", f"network.model={model}", *settings).json["runs"][0]["traffic"][0][measure]
        for model in ("hybrid", "flows"))
    assert flows == pytest.approx(hybrid, rel=0.1)
    return hybrid


def test_a_transfer_on_an_idle_path_takes_size_over_bandwidth(tmp_path):
    duration_ns = under_both_models(tmp_path, "{from: 0, to: 2, size: 64MiB}", "duration_ns")
    assert IDEAL_NS <= duration_ns <= 1.05 * IDEAL_NS


def test_two_transfers_on_one_link_take_twice_that(tmp_path):
    duration_ns = under_both_models(tmp_path, "{from: [0, 1], to: 2, size: 64MiB}", "duration_ns")
    assert 2 * IDEAL_NS <= duration_ns <= 2.1 * IDEAL_NS


def test_link_latency_shows_in_a_ping_pong(tmp_path):
    near, far = (
        under_both_models(tmp_path, "{pattern: ping-pong, from: 0, to: 1, count: 50}", "latency_p50_ns",
                          "--set", f"network.latency={latency}")
        for latency in ("500ns", "5500ns"))
    assert far - near == pytest.approx(2 * 5000, rel=0.01)


@pytest.mark.parametrize("topology", ["star", "fat-tree", "torus", "dragonfly"])
@pytest.mark.parametrize("pattern", PATTERNS)
def test_crowded_links_take_as_long_under_both_models(tmp_path, topology, pattern):
    ratios = {size: duration_ratio(tmp_path, topology, pattern, size) for size in SIZES}
    assert ratios == pytest.approx(dict.fromkeys(SIZES, 1), abs=0.15)
