"""`registry` traffic fails when a result is not the one expected, and refuses bad scripts."""
import pytest

from harness import scenario, weft

PRELUDE = """traffic:
  - registry:
      from: 0
      steps:
        - subscribe: {name: w, segment: s, on: added}
        - put: {segment: s, tokens: [a, b], values: {k: [1, 2], flag: true, none: }}
"""


def run(folder, step, status):
    return weft(folder, "run", scenario(folder, f"{PRELUDE}        - {step}\n"), status=status)


@pytest.mark.parametrize("step, message", [
    ("get: {segment: s, expect: []}", "the number of records is 1"),
    ("get: {segment: s, records: {min: 2}}", "the number of records is 1"),
    ("get: {segment: s, keys: k, expect: {values: {k: [1, 1]}}}", "k=int64(1) k=int64(2)]"),
    ("get: {segment: s, keys: k, expect: {values: {k: [int8(1), 2]}}}", "record 1 should be"),
    ("get: {segment: s, keys: k, expect: {tokens: [a, c], values: {k: [1, 2]}}}", "[a b:"),
    ("get: {segment: s, status: [not_found, memory]}", "the status is ok"),
    ("index: t", "the status is not_found"),
    ("index: {segment: s, names: a}", "the index lists [a b:]"),
    ("index: {names: t}", "the index lists [job.1 s"),
    ("dump: {contains: nonsense}", "the dump lacks 'nonsense'"),
    ("wait: {name: w, expect: {change: deleted, values: {k: 1}}}", "added [a b: k=int64(1)]"),
    ("wait: {name: w, expect: [values: {k: 2}, values: {k: 1}]}", "record 1 should be"),
    ("quiet: w", "news that no step waited for"),
])
def test_an_unexpected_result_fails_the_run(tmp_path, step, message):
    failure = run(tmp_path, step, 1).json["runs"][0]["failure"]
    assert failure["kind"] == "expectation"
    assert "at line 7" in failure["message"] and message in failure["message"]


def test_a_wait_in_vain_says_where_it_is(tmp_path):
    failure = run(tmp_path, "wait: {name: w, records: 5}", 1).json["runs"][0]["failure"]
    assert failure["kind"] == "deadlock" and "step 'wait' at line 7" in failure["message"]


@pytest.mark.parametrize("step, message", [
    ("wait: x", "no subscription or trigger called 'x'"),
    ("get: {segment: s, only: 1}", "rank 1 takes no part"),
    ("get: {segment: s, status: not_fund}", "did you mean 'not_found'"),
    ("execute: {}", "no compound has begun"),
    ("begin: {}", "never ends"),
    ("begin: {only: 0}", "every rank begins"),
    ("begin: {}\n        - gate: {}", "cannot be part of a compound"),
    ("put: {segment: s, values: [1]}", "must be a map"),
    ("put: {segment: s, values: {k: {a: 1}}}", "no registry value"),
    ("put: {segment: s, values: {k: int8(128)}}", "not a value of type int8"),
    ("put: {segment: s, values: {k: blob(-1)}}", "a blob needs a length"),
])
def test_a_bad_script_is_refused(tmp_path, step, message):
    assert message in run(tmp_path, step, 2).stderr
