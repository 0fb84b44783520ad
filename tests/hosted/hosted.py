"""What the tests of hosted programs share."""
import json
import os
import shlex

from harness import BUILD, scenario, weft

HOSTED = BUILD / "tests" / "hosted"
CASES = HOSTED / "cases"
RACES = BUILD / "tests" / "races" / "verbs"

# `make test-hosted` sets this, for the full number of runs and seeds.
THOROUGH = bool(os.environ.get("WEFT_THOROUGH"))
TIMEOUT = 3600 if THOROUGH else 120


def programs(folder, *items, name="scenario.yaml", **keys):
    """Writes a scenario. JSON is YAML too."""
    return scenario(folder, json.dumps({"programs": items, **keys}, default=str, indent=1), name)


def pair(folder, server, client=None, env=None, **keys):
    """A server on n0 and a client on n1, which by default is the same command with `n0` added."""
    client = client or f"{server} n0"
    return programs(folder, {"run": shlex.split(server), "env": env},
                    {"node": "n1", "run": shlex.split(client), "env": env}, **keys)


def case(folder, name, *options, ranks=1, binary=CASES, **keys):
    return weft(folder, "run", *options, "-n", ranks, "--", binary, name, **keys)


def only(done):
    (result,) = done.json["runs"]
    return result


def failure(done, kind):
    result = only(done)["failure"]
    assert result["kind"] == kind, result["message"]
    return result["message"]
