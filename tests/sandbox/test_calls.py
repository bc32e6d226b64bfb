import threading
import time
from concurrent.futures import Future

import pytest

from cloud_pilot.deadline import Deadline
from cloud_pilot.errors import LimitError, RefusedError

TOO_MANY = LimitError("Too many calls.", code="call_limit")


def failed(error):
    future = Future()
    future.set_exception(error)
    return future


def test_each_method_reaches_the_host_and_resolves_with_its_answer(value, host):
    assert value("return [await sdk.request({a: 1}), await sdk.each([2]), await sdk.wait()]") == [{"a": 1}, [2], None]
    assert host.calls == [("request", {"a": 1}), ("each", [2]), ("wait", None)]


def test_calls_are_in_flight_together(value, host):
    everyone = threading.Barrier(8, timeout=30)
    host.threads, host.reply = 8, lambda n: (everyone.wait(), n)[1]
    assert value("return await Promise.all([0,1,2,3,4,5,6,7].map(n => sdk.request(n)))") == list(range(8))


def test_a_slow_call_holds_up_neither_other_calls_nor_timers(value, host):
    slow = Future()
    host.reply = lambda name: slow if name == "slow" else slow.set_result("done")
    assert value("const p = sdk.request('slow'); await sleep(1); await sdk.request('fast'); return await p") == "done"


def test_calls_and_timers_do_not_starve_each_other(value):
    assert value("let due; setTimeout(() => due = true, 5); while (!due) await sdk.request(1); return due") is True
    assert value("const id = setInterval(() => {}); const n = await sdk.request(1); clearInterval(id); return n") == 1


def test_a_timer_that_is_cleared_after_it_fell_due_does_not_fire(value):
    assert (
        value("""
        const id = setTimeout(() => null.x);
        await sdk.request(1); clearTimeout(id);
        return await sdk.request(2)
    """)
        == 2
    )


def test_cloud_errors_print_as_code_and_message_and_stay_plain_data(value):
    error = {"code": "Denied", "message": "No."}
    assert value("""
        const error = {code: "Denied", message: "No."};
        const one = await sdk.request({success: false, error}), many = await sdk.each({failed: [{error}]});
        return ["" + one.error, `${many.failed[0].error}`, one.error, Object.keys(one.error)]
    """) == ["Denied: No.", "Denied: No.", error, ["code", "message"]]


@pytest.mark.parametrize("through_future", [False, True])
def test_a_limit_of_the_host_cannot_be_caught_and_ends_the_batch(run, host, through_future):
    def reply(n):
        if n == 2 and not through_future:
            raise TOO_MANY
        return failed(TOO_MANY) if n == 2 else n

    host.reply = reply
    outcome = run("""
        try { await Promise.all([1, 2, 3].map(n => sdk.request(n).then(() => sdk.request("next")))) }
        catch { await sdk.request("caught") } finally { await sdk.request("finally") }
    """)
    assert outcome.error is TOO_MANY
    assert host.arguments == [1, 2]


def test_a_limit_after_the_return_is_still_an_error(run, host):
    host.reply = lambda _: failed(TOO_MANY)
    outcome = run("sdk.request(1); return 'ok'")
    assert (outcome.result, outcome.error) == (None, TOO_MANY)


def test_a_bug_in_the_host_propagates_and_the_sandbox_lives_on(run, value, host):
    host.reply = lambda _: failed(KeyError("bug"))
    with pytest.raises(KeyError):
        run("try { await sdk.request({}) } catch {}")
    assert value("return 1") == 1


def test_calls_made_in_the_turn_that_throws_are_not_sent(run, host):
    assert run("sdk.request(1); throw new Error('no')").error
    assert host.calls == []


def test_a_throw_cancels_calls_that_the_host_has_not_started(run, host):
    queued = Future()
    host.reply = lambda _: queued
    assert run("sdk.request(1).finally(() => sdk.request(2)); await sleep(1); null.x").error
    assert queued.cancelled()
    assert host.arguments == [1]


def test_a_batch_that_is_not_awaited_is_sent_whole(run, host):
    host.threads, host.reply = 2, lambda _: time.sleep(0.01)
    outcome = run("[1, 2, 3].forEach(async n => { await sdk.request(n); await sdk.request(-n) }); return 'ok'")
    assert (outcome.result, outcome.error) == ("ok", None)
    assert sorted(host.arguments) == [-3, -2, -1, 1, 2, 3]
    assert "3 of its calls unfinished" in outcome.warnings[0]


@pytest.mark.parametrize("rest", ["sdk.request('never')", "sdk.request(1).then(() => { for (;;); })"])
def test_the_result_survives_a_deadline_that_ends_after_the_return(run, host, rest):
    host.reply = lambda argument: Future() if argument == "never" else 1
    outcome = run(f"{rest}; return 'ok'", seconds=0.5)
    assert (outcome.result, outcome.error) == ("ok", None)
    assert "cut short" in outcome.warnings[-1]


def test_a_pending_timer_does_not_hold_the_script(run, host):
    outcome = run("setTimeout(() => sdk.request(1), 1e6); return 'ok'")
    assert (outcome.result, host.calls) == ("ok", [])
    assert "timer" in outcome.warnings[0]


def test_nothing_is_sent_once_the_deadline_is_stopped(sandbox, host):
    deadline, reason = Deadline(60), RefusedError("Cancelled.")
    host.reply = lambda _: deadline.stop(reason)
    assert sandbox.run("await Promise.all([1, 2].map(n => sdk.request(n)))", host, deadline).error is reason
    assert sandbox.run("await sdk.request(3)", host, deadline).error is reason
    assert host.arguments == [1]


@pytest.mark.parametrize("code", ["await sleep(1e6)", "await sdk.request(1)", "for (;;);"])
def test_a_stop_ends_a_waiting_or_busy_script_long_before_its_time(sandbox, host, code):
    deadline, reason = Deadline(120), RefusedError("Cancelled.")
    host.reply = lambda _: Future()
    threading.Timer(0.1, deadline.stop, [reason]).start()
    started = time.monotonic()
    assert sandbox.run(code, host, deadline).error is reason
    assert time.monotonic() - started < 20
