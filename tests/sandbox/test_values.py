from concurrent.futures import Future

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from cloud_pilot.deadline import Deadline
from cloud_pilot.errors import ScriptError
from cloud_pilot.sandbox.limits import MAX_DEPTH

NESTED = "let v = 0; for (let i = 0; i < %d; i++) v = [v]; return v"


@pytest.mark.parametrize(
    ("source", "expected"),
    [
        ("new Uint8Array([0, 255, 1])", {"$base64": "AP8B"}),
        ("new Uint8Array([9, 0, 255, 1, 9]).subarray(1, 4)", {"$base64": "AP8B"}),
        ("new Uint8Array([0, 255, 1]).buffer", {"$base64": "AP8B"}),
        ("new Int16Array([-1, 2])", [-1, 2]),
        ("[5n, 2n ** 53n - 1n, 2n ** 53n, -(2n ** 63n)]", [5, 2**53 - 1, str(2**53), str(-(2**63))]),
        ("new Date(0)", "1970-01-01T00:00:00.000Z"),
        ("new Map([['a', new Set([1, 2])], [3, null]])", {"a": [1, 2], "3": None}),
        ("new Map([['a', 1]]).keys()", ["a"]),
        ("new RangeError('far')", {"name": "RangeError", "message": "far"}),
        ("undefined", None),
        ("({a: undefined, b: [undefined]})", {"b": [None]}),
        ("(shared => [shared, {shared}])({n: 1})", [{"n": 1}, {"shared": {"n": 1}}]),
        (
            r"({'\ud800': 'a\udc00b', pair: '😀', text: '\\ud800'})",
            {"\ufffd": "a\ufffdb", "pair": "😀", "text": r"\ud800"},
        ),
        ("'a\0b'", "a\0b"),
    ],
)
def test_values_cross_as_json(value, host, source, expected):
    assert value(f"await sdk.request({source}); return {source}") == expected
    assert host.arguments == [expected]


@settings(max_examples=30)
@given(
    st.recursive(
        st.none() | st.booleans() | st.integers(-(2**53) + 1, 2**53 - 1) | st.floats(-1e15, 1e15) | st.text(),
        lambda inner: st.lists(inner) | st.dictionaries(st.text() | st.sampled_from(["__proto__", "toJSON"]), inner),
    )
)
def test_any_json_comes_back_unchanged(sandbox, data):
    answer = Future()
    answer.set_result(data)
    assert sandbox.run("return await sdk.request()", lambda *_: answer, Deadline(60)).result == data


@pytest.mark.parametrize(
    "source", ["NaN", "Object(NaN)", "1 / 0", "new Date('never')", "() => 1", "Promise.resolve(1)"]
)
def test_an_argument_that_json_cannot_hold_is_refused_by_its_path(run, host, source):
    error = run(f"\nawait sdk.request({{params: {{Before: {{}}, Items: [1, {source}]}}}})").error
    assert "argument.params.Items[1] is" in error.message
    assert "at line 2" in error.message
    assert host.calls == []


def test_a_result_names_what_json_cannot_hold(value):
    assert value("return [NaN, -1 / 0, new Date('never')]") == ["NaN", "-Infinity", "Invalid Date"]


def test_an_answer_that_is_not_strict_json_still_arrives(value, host):
    host.reply = lambda _: [float("nan"), "NaN", "\ud800", b"\xff"]
    assert value("return await sdk.request()") == ["NaN", "NaN", "?", {"$base64": "/w=="}]


@pytest.mark.parametrize(
    ("code", "expected"),
    [
        ("return {list: [sdk.request(1)]}", "result.list[0] is a Promise. Add await"),
        ("const a = {b: {}}; a.b.c = a; return a", "result.b.c is a circular reference"),
        ("const m = new Map(); m.set('m', m); return m", "result.m is a circular reference"),
        ("return new Map([[{}, 1]])", "objects as keys"),
        (NESTED % (MAX_DEPTH + 1), "levels deep"),
        (NESTED % 100_000, "levels deep"),
    ],
)
def test_a_result_that_cannot_cross_says_why(run, code, expected):
    error = run(code).error
    assert isinstance(error, ScriptError)
    assert expected in error.message
    assert "line number" not in error.message


def test_the_deepest_allowed_result_crosses(value):
    assert str(value(NESTED % MAX_DEPTH)).count("[") == MAX_DEPTH


def test_megabytes_cross_in_both_directions(value, host):
    items = [{"id": f"i-{n}", "tags": [{"Key": "é", "Value": "x" * 200}]} for n in range(16_000)]
    host.reply = lambda _: items
    assert value("return await sdk.request()") == items
