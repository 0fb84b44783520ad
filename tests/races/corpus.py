"""The two-process verbs programs that each have a race."""
from pathlib import Path

from harness import BUILD, scenario

SOURCES = Path(__file__).resolve().parent / "verbs"
BUILT = BUILD / "tests" / "races" / "verbs"
NAMES = sorted(path.stem for path in SOURCES.glob("*.c"))
LONG = ["rare_path", "test_then_set", "torn_snapshot"]


def pair(folder: Path, program: object, form: str, link_layer: str = "infiniband") -> Path:
    return scenario(folder, f"""device: {{link_layer: {link_layer}}}
programs:
  - {{node: n0, name: server, run: [{program}, {form}, 7000]}}
  - {{node: n1, name: client, run: [{program}, {form}, 7000, n0]}}
""", f"{form}.yaml")


def edit(source: Path) -> None:
    """An unrelated change: moves every line and address, and adds verbs calls at start-up."""
    source.write_text("""#include <infiniband/verbs.h>
__attribute__((constructor)) static void count_devices(void)
{
    ibv_free_device_list(ibv_get_device_list(NULL));
}
""" + source.read_text())
