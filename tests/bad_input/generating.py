"""Makes bad input from good, and collects what goes wrong with it. `FUZZ_SCALE` multiplies the number of cases."""

import os
import random
import re
import reprlib
import time
import traceback
from collections import Counter

from hypothesis import HealthCheck, Phase, given, settings
from hypothesis import strategies as st

SCALE = int(os.environ.get("FUZZ_SCALE", "1"))
SLOW_SECONDS = 5
"""Of processor time, so far above a usual case that it marks a runaway and not a busy machine."""


def nested(depth, wrap=lambda value: [value]):
    value = 1
    for _ in range(depth):
        value = wrap(value)
    return value


_TEXTS = [
    *("", " ", "\0", "a\0b", "\ud800", "x\udfffy", "\ufeff", "\uffff", "\u202e", "\r\nX: y", "\x1b[2J", "İß", "٣", "²", "😀"),
    *("..", "../..", "/", "~nobody-here", "*", "[", "%", "%00", "{0}", "${x}", "\\", "-1", "NaN", "1e999", "9" * 5_000),
    *('{"a":"\\ud800"}', '{"a":NaN}', '["\\ud800"]', '{"a":' + "9" * 5_000 + "}", '{"a":' * 900 + "1" + "}" * 900),
    *("[" * 100_000, "(" * 1_500, "a" * 200_000, " " * 200_000, "a." * 50_000, "*a" * 5_000, "é" * 3_000, "a/" * 3_000),
    *("(a+)+$", "[@,@]|" * 300 + "@", "@" + "[*]" * 600, "to_string(" * 150 + "@" + ")" * 150, "[::0]", "`1e999`", "&a"),
    *('`"\\ud800"`', "to_number('nan')", "http://[", "http://127.0.0.1:99999", "chg_" + "0" * 16, "res_" + "0" * 16),
]  # fmt: skip
_NUMBERS = [0, -1, 2**31, 2**63, -(2**63) - 1, 10**400, 1e308, -1e308, 5e-324, 0.5, float("nan"), float("inf")]
_SHAPES = [None, True, [], {}, [None], [[]], {"": ""}, {"$base64": "!"}, {"$base64": 1}, list(range(20_000))]
_DEEP = [nested(depth, wrap) for depth in (40, 150, 220) for wrap in (lambda v: [v], lambda v: {"a": v})]


def one_of(values):
    """By position, because Hypothesis would hash and print the values themselves."""
    return st.integers(0, len(values) - 1).map(lambda index: values[index])


texts = st.one_of(one_of(_TEXTS), one_of(_TEXTS), st.text(max_size=12))
values = st.one_of(texts, one_of(_NUMBERS), one_of(_SHAPES + _DEEP), st.dictionaries(texts, texts, max_size=2))


@st.composite
def spoiled(draw, value):
    """A copy in which one value, at any depth, is replaced, added to, left out or given another key."""
    # Hypothesis favours 0, which should go deeper and not replace the whole.
    how = 15 - draw(st.integers(0, 15))
    if isinstance(value, dict) and value and how:
        key = draw(one_of(list(value)))
        rest = {each: item for each, item in value.items() if each != key}
        return (
            rest
            if how == 1
            else {**rest, draw(texts): value[key]}
            if how == 2
            else {**value, key: draw(spoiled(value[key]))}
        )
    if isinstance(value, list) and value and how:
        index = draw(st.integers(0, len(value) - 1))
        return [*value[:index], draw(spoiled(value[index])), *value[index + 1 :]]
    if isinstance(value, str) and how > 3:
        return value + draw(texts) if how > 11 else draw(texts)
    return draw(values)


def _with_each_replaced(value):
    """For each place in the value, a function that gives a copy with something else there."""
    for key, item in value.items() if isinstance(value, dict) else enumerate(value) if isinstance(value, list) else ():

        def put(new, key=key):
            copy = value.copy()
            copy[key] = new
            return copy

        yield put
        yield from (lambda new, put=put, inner=inner: put(inner(new)) for inner in _with_each_replaced(item))


def swept(documents, count):
    """A sample of every odd value in every place of each document, with its position. A high scale takes them all."""
    places = [(index, put) for index, each in enumerate(documents) for put in _with_each_replaced(each)]
    cases = [(index, put, odd) for index, put in places for odd in (*_TEXTS, *_NUMBERS, *_SHAPES, *_DEEP)]
    return [(index, put(odd)) for index, put, odd in random.Random(0).sample(cases, min(count * SCALE, len(cases)))]


@st.composite
def damaged(draw, text, pieces):
    """The text cut short, or with a part left out, repeated, or replaced by one of `pieces`."""
    start = draw(st.integers(0, len(text)))
    end = start + draw(st.integers(0, 30))
    middle = draw(st.one_of(st.just(""), st.just(text[start:end] * 2), one_of(pieces), one_of(pieces), texts))
    return text[:start] + middle + draw(one_of([text[end:], text[start:], text[start:], ""]))


def check_message(message, most=2_600):
    assert 10 <= len(message) <= most, f"a message of {len(message)} characters"
    assert not re.search(r"Traceback|object at 0x|maximum recursion|set_int_max_str", message), (
        f"Python's own words: {message}"
    )


def explore(cases, attempt, count, fixed=()):
    """Tries every case, and fails with one example of each kind of fault. `attempt` names the outcome, or raises."""
    outcomes, faults, slowest = Counter(), {}, 0.0

    def run(case):
        nonlocal slowest
        started = time.process_time()
        try:
            outcome = attempt(case)
            slowest = max(slowest, took := time.process_time() - started)
            assert took < SLOW_SECONDS, "slow"
        except Exception as error:  # noqa: BLE001 - each is reported below
            outcome, place = "FAULT", traceback.extract_tb(error.__traceback__)[-1]
            kind = re.sub(r"\d+", "N", f"{type(error).__name__} in {place.name}: {str(error)[:150]!a}")
            faults.setdefault(kind, f"{str(error)[:500]!a} from {_brief.repr(case)!a}")
        outcomes[outcome] += 1

    for case in fixed:
        run(case)
    options = settings(max_examples=count * SCALE, phases=[Phase.generate], suppress_health_check=list(HealthCheck))
    options(given(st.data())(lambda data: run(data.draw(cases))))()
    print(f"{outcomes.total()} cases, slowest {slowest:.2f} s: {dict(outcomes.most_common())}")
    assert not faults, "\n".join(f"{kind.partition(':')[0]}: {example}" for kind, example in faults.items())
    return outcomes


_brief = reprlib.Repr()
_brief.maxstring, _brief.maxdict, _brief.maxlevel = 60, 12, 5
