import threading
from concurrent.futures import Future, ThreadPoolExecutor

import pytest

from cloud_pilot.deadline import Deadline
from cloud_pilot.errors import LimitError, RefusedError, ScriptError
from cloud_pilot.sandbox import messages
from cloud_pilot.sandbox.limits import MAX_CONTAINERS, MAX_DEPTH
from cloud_pilot.sandbox.run import Run


def echo(_, argument):
    future = Future()
    future.set_result(argument)
    return future


@pytest.mark.parametrize("ending", ["", "throw 1", "new Uint8Array(1e7)", "(function f() { f() })()"])
def test_nothing_carries_over_to_the_next_script(run, ending):
    run(f"globalThis.left = Object.prototype.also = 1; sdk.request = 0; console.log(1); sleep(1); {ending}")
    outcome = run("return [typeof left, typeof {}.also, await sdk.request(1)]")
    assert (outcome.result, outcome.logs, outcome.warnings) == (["undefined", "undefined", 1], [], [])


def test_neither_the_host_nor_the_bridge_is_in_reach(value):
    assert (
        value("""
        const names = "std os process require fetch print scriptArgs WebAssembly bridge outbox waiting LIMITS";
        return names.split(" ").filter(name => eval(`typeof ${name}`) !== "undefined")
    """)
        == []
    )


@pytest.mark.parametrize(
    "tampering",
    [
        "JSON.stringify = JSON.parse = () => '{'",
        "Array.prototype.push = Array.prototype.join = Array.prototype.map = Array.isArray = null",
        "globalThis.Promise = globalThis.Error = globalThis.String = null",
        "Object.prototype[1] = Object.prototype.get = Object.prototype.error = 'x'",
        "Object.freeze(Object.prototype); Object.freeze(globalThis)",
    ],
)
def test_calls_and_results_survive_changes_to_the_built_ins(value, host, tampering):
    assert value(f"{tampering}; return await sdk.request({{error: {{a: [1]}}}})") == {"error": {"a": [1]}}
    assert host.arguments == [{"error": {"a": [1]}}]


def test_a_script_that_smuggles_a_bad_number_past_the_bridge_sends_nothing(run, host):
    assert isinstance(run("await sdk.request({n: JSON.rawJSON('1e999')})").error, ScriptError)
    assert host.calls == []


class FaultyGuest:
    def __init__(self, report):
        self.start = lambda _: report


@pytest.mark.parametrize(
    "line",
    [
        b"",
        b"\xff",
        b"7",
        b'["call",1,"eval",{}]',
        b'["call",[],"request",{}]',
        b'["call",1,"request",NaN]',
        b'["call",1,"request",%b]' % (b"9" * 5000),
        b'["call",1,"request",%b]' % (b"[" * (MAX_DEPTH + 1) + b"]" * (MAX_DEPTH + 1)),
        b"[" * 100_000,
        b'["returned",1]\n["returned",2]',
        b'["threw",1,2]',
        b'["idle",%b]' % (b"9" * 400),
    ],
    ids=lambda line: repr(line[:30]),
)
def test_the_host_refuses_a_report_that_the_bridge_would_not_write(host, line):
    with pytest.raises(ScriptError, match="unable to report"):
        Run(FaultyGuest(line + b'\n["idle",null]\n'), "", host, Deadline(60), in_order=False).finish(b"")
    assert host.calls == []


def test_the_host_does_not_parse_a_report_that_would_swell_in_memory():
    with pytest.raises(LimitError):
        messages.parse(b"[%b0]" % (b"[]," * MAX_CONTAINERS))


def test_runs_on_many_threads_keep_to_themselves(sandbox):
    def one(n):
        code = f"globalThis.n = {n}; console.log(n); await sleep(1); return await sdk.request(n)"
        outcome = sandbox.run(code, echo, Deadline(60))
        return outcome.result, outcome.logs

    with ThreadPoolExecutor(12) as threads:
        assert list(threads.map(one, range(200))) == [(n, [str(n)]) for n in range(200)]


def test_a_busy_script_does_not_stall_others_and_outlives_their_timeouts(sandbox, run, value):
    deadline, spinning, reason = Deadline(120), threading.Event(), RefusedError("Enough.")
    with ThreadPoolExecutor(1) as threads:
        code = "await sdk.request(); for (;;);"
        busy = threads.submit(sandbox.run, code, lambda *call: spinning.set() or echo(*call), deadline)
        try:
            assert spinning.wait(30)
            assert [value(f"return await sdk.request({n})") for n in range(50)] == list(range(50))
            assert run("for (;;);", seconds=0.1).error.code == "timeout"
            assert not busy.done()
        finally:
            deadline.stop(reason)
        assert busy.result().error is reason
