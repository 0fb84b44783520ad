"""Times traffic that crowds links under both network models."""
from pathlib import Path

from harness import scenario, weft

PATTERNS = {"incast": "pattern: incast, to: 0", "all-to-all": "pattern: all-to-all"}
# How many messages of each size. The last are flows under either model.
SIZES = {"8B": 50, "1KiB": 20, "48KiB": 4, "256KiB": 1}


def duration_ratio(folder: Path, topology: str, pattern: str, size: str, nodes: int = 16) -> float:
    """The time under the default model, over that under `model: flows`."""
    path = scenario(folder, f"nodes: {nodes}\nnetwork: {{topology: {topology}}}\n"
                            f"traffic: [fragment: {{{PATTERNS[pattern]}, size: {size}, count: {SIZES[size]}}}]")
    hybrid, flows = (
        weft(folder, "run", path, "--set", f"network.model={model}").json["runs"][0]["traffic"][0]["duration_ns"]
        for model in ("hybrid", "flows"))
    return hybrid / flows
