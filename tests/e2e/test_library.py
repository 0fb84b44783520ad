"""Every library scenario passes, and the generated reference and schema fit the parser."""
import json

import jsonschema
import pytest
import yaml
from harness import LIBRARY, ROOT, WEFT, run, weft

TOPICS = sorted(path.name for path in LIBRARY.iterdir() if path.is_dir())


class EditorLoader(yaml.SafeLoader):
    """As in YAML 1.2, which editors follow, the key `on` is text."""

    yaml_implicit_resolvers = {first: resolvers for first, resolvers in yaml.SafeLoader.yaml_implicit_resolvers.items()
                               if first != "o"}


@pytest.mark.parametrize("topic", TOPICS)
def test_the_topic_passes(tmp_path, topic):
    runs = weft(tmp_path, "run", LIBRARY / topic).json["runs"]
    assert {entry["file"] for entry in runs} == {str(path) for path in (LIBRARY / topic).rglob("*.yaml")}
    assert [entry["file"] for entry in runs if entry["status"] != "pass" and not entry.get("known_failure")] == []


def test_the_least_locked_memory_is_enough_in_any_schedule(tmp_path):
    """A burst of datagrams at the start must leave room for connections."""
    (path,) = LIBRARY.rglob("locked-memory.yaml")
    assert "200 passed, 0 failed" in run(WEFT, "explore", path, "--seeds", "200", "--out", tmp_path).stdout


def test_the_reference_is_current():
    page = (ROOT / "docs" / "scenario-reference.md").read_text()
    assert run(WEFT, "keys").stdout == page, "run 'make reference'"
    assert "(null)" not in page


def test_the_schema_accepts_the_library_and_refuses_a_slip():
    schema = json.loads(run(WEFT, "keys", "--schema").stdout)
    jsonschema.Draft7Validator.check_schema(schema)
    validator = jsonschema.Draft7Validator(schema)
    for path in LIBRARY.rglob("*.yaml"):
        validator.validate(yaml.load(path.read_text(), Loader=EditorLoader))
    for slip in ({"network": {"latncy": "1us"}}, {"traffic": [{"fragment": {"sise": 1}}]}, {"nodes": []}):
        assert not validator.is_valid(slip)
