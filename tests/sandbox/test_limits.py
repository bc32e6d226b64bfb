from concurrent.futures import Future

import pytest

from cloud_pilot.deadline import Deadline
from cloud_pilot.errors import LimitError
from cloud_pilot.sandbox.limits import MAX_CODE_BYTES, MAX_LOG_BYTES, MAX_LOG_LINES, MAX_MESSAGE_BYTES
from cloud_pilot.sandbox.script import Sandbox

pytestmark = pytest.mark.slow


def guarded(code):
    return f"console.log('before'); try {{ {code} }} catch {{}} finally {{ await sdk.request('after') }}"


@pytest.fixture
def stops(run, value, host):
    """Checks that a limit ends the script for good, keeps its log, and spares the next script."""

    def stops(code, expected, seconds=60):
        outcome = run(guarded(code), seconds)
        assert isinstance(outcome.error, LimitError)
        assert (outcome.error.code, outcome.logs, host.calls) == (expected, ["before"], [])
        assert value("return 1") == 1

    return stops


@pytest.mark.parametrize(
    "code",
    [
        "for (;;);",
        "for (;;) await 1",
        "await new Promise(() => { const again = () => { Promise.resolve().then(again) }; again() })",
        "for (;;) await sleep(0)",
        "await sleep(Infinity)",
        "/(a+)+$/.test('a'.repeat(60) + '!')",
        "Array.prototype.indexOf.call({length: 2 ** 53 - 1}, 1)",
        "const n = 7n ** 350000n; for (;;) n.toString()",
    ],
)
def test_time_runs_out(stops, code):
    stops(code, "timeout", seconds=0.3)


@pytest.mark.parametrize(
    "code",
    [
        "const all = []; for (;;) all.push({})",
        "const all = []; for (;;) all.push(new Uint8Array(1e6))",
        "new Uint8Array(1e9)",
        "'x'.repeat(2e8)",
        "let all = []; for (;;) try { all.push(new Array(1e4).fill(0)) } catch { all = [] }",
    ],
)
def test_memory_runs_out(stops, code):
    stops(code, "memory_limit")


@pytest.mark.parametrize(
    "code",
    [
        "(function f() { f() })()",
        "(function f() { [1].map(f) })()",
        "await (async function f() { await f() })()",
        "JSON.parse('['.repeat(1e6))",
        "eval('('.repeat(1e5))",
        "new RegExp('(?:'.repeat(1e5))",
        "(function f(...many) { f.apply(null, many) })(...new Array(5000))",
    ],
)
def test_the_stack_runs_out(stops, code):
    stops(code, "stack_overflow")


def test_ordinary_recursion_fits(value):
    assert value("const depth = n => n ? 1 + depth(n - 1) : 0; return depth(800)") == 800


def test_garbage_does_not_count_against_memory(value):
    assert value("for (let i = 0; i < 300; i++) new Uint8Array(1e6); return 1") == 1
    assert value("for (let i = 0; i < 1e5; i++) { const a = {data: new Uint8Array(1000)}; a.self = a } return 1") == 1


def test_a_response_that_does_not_fit_is_a_memory_error(engine_cache, host):
    host.reply = lambda _: "x" * 6_000_000
    outcome = Sandbox(engine_cache, memory_bytes=4 * 2**20).run("await sdk.request()", host, Deadline(60))
    assert "memory limit of 4 MB" in outcome.error.message


def test_code_has_a_size_limit(run):
    assert run("return 1".ljust(MAX_CODE_BYTES)).result == 1
    assert run("return 1".ljust(MAX_CODE_BYTES + 1)).error.code == "code_too_large"


def test_a_response_has_a_size_limit(run, host):
    host.reply = lambda _: "x" * MAX_MESSAGE_BYTES
    assert run("await sdk.request()").error.code == "response_too_large"


def test_a_result_has_a_size_limit(engine_cache, host):
    roomy = Sandbox(engine_cache, memory_bytes=512 * 2**20)
    assert roomy.run(f"return 'x'.repeat({MAX_MESSAGE_BYTES})", host, Deadline(60)).error.code == "output_too_large"


def test_arguments_in_flight_have_a_size_limit(run, host):
    host.reply = lambda _: Future()
    outcome = run("const text = 'x'.repeat(4e6); for (;;) { sdk.request(text); await sleep(0) }")
    assert (outcome.error.code, len(host.calls)) == ("output_too_large", 8)


def test_the_console_drops_lines_past_its_limit_and_says_how_many(run):
    outcome = run(f"for (let i = 0; i < {MAX_LOG_LINES + 25}; i++) console.log(i)")
    assert outcome.logs == [str(i) for i in range(MAX_LOG_LINES)]
    assert "25 more lines" in outcome.warnings[0]


def test_the_console_cuts_a_line_at_its_size_limit_and_says_how_much(run):
    outcome = run(f"console.log('é'.repeat({MAX_LOG_BYTES})); console.log('next')")
    kept = MAX_LOG_BYTES // 2 - 1
    assert outcome.logs == ["é" * kept]
    assert f"1 more lines were dropped, and the last line lost {MAX_LOG_BYTES - kept:,} char" in outcome.warnings[0]
