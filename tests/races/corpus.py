"""The two-process verbs programs that each have a race."""
from pathlib import Path

from harness import scenario

SOURCES = Path(__file__).resolve().parent / "verbs"
NAMES = sorted(path.stem for path in SOURCES.glob("*.c"))
QUICK = [name for name in NAMES if name != "rare_path"]


def pair(folder: Path, program: object, form: str) -> Path:
    return scenario(folder, f"""programs:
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
