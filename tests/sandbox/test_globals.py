import time

import pytest

from cloud_pilot.deadline import Deadline


def test_the_console_shows_any_value(run):
    assert run("""
        const loop = {}; loop.loop = loop;
        console.log("a", 1, {b: [2n]}, undefined, null);
        console.info(new Error("e")); console.debug("two\\nlines 😀"); console.log();
        console.warn(loop); console.error(Promise.resolve());
    """).logs == [
        'a 1 {"b":[2]} undefined null',
        "Error: e",
        "two\nlines 😀",
        "",
        "[warn] [value.loop is a circular reference, which JSON cannot hold.]",
        "[error] [Promise: add await]",
    ]


def test_timers_fire_in_order_with_promise_jobs_between_them(value):
    assert value("""
        const seen = [];
        setTimeout(() => { seen.push("first"); Promise.resolve().then(() => seen.push("job")) });
        setTimeout(name => seen.push(name), 0, "second");
        clearTimeout(setTimeout(() => seen.push("cleared")));
        await new Promise(done => {
            const id = setInterval(() => { if (seen.push("tick") === 5) done(clearInterval(id)) }, 1);
        });
        return seen
    """) == ["first", "job", "second", "tick", "tick"]


def test_sleep_takes_real_time_and_the_clocks_agree(value):
    before = time.time()
    now, elapsed = value("await sleep(50); return [Date.now(), performance.now()]")
    assert before + 0.045 <= now / 1000 <= time.time()
    assert 45 <= elapsed <= (time.time() - before) * 1000 + 5


def test_random_numbers_differ_between_runs_unless_the_seed_is_the_same(sandbox, host):
    def draw(seed=None):
        return sandbox.run(
            "return Array.from({length: 500}, Math.random)", host, Deadline(60), replay=seed and (seed, 0)
        ).result

    assert not set(draw()) & set(draw())
    numbers = draw(bytes(range(16)))
    assert numbers == draw(bytes(range(16)))
    assert {int(number * 10) for number in numbers} == set(range(10))


@pytest.mark.parametrize(
    ("source", "expected"),
    [
        ("[btoa('hi'), atob('aGk=')]", ["aGk=", "hi"]),
        ("[...new TextEncoder().encode('é😀\\ud800')]", list("é😀\ufffd".encode())),
        ("new TextDecoder().decode(new TextEncoder().encode('\\ufeff100% é😀').buffer)", "100% é😀"),
        ("new TextDecoder().decode(Uint8Array.fromHex('61ffc3a9e28262eda080'))", "a\ufffdé\ufffdb" + "\ufffd" * 3),
        ("new URL('HTTPS://Example.com:443/a/./b/../c d?x=é#top')", "https://example.com/a/c%20d?x=%C3%A9#top"),
        ("new URL('../d?y=1', 'http://h/a/b/c?x=1')", "http://h/a/d?y=1"),
        ("new URL('#f', 'http://h/a?x=1')", "http://h/a?x=1#f"),
        ("new URL('//other', 'https://h/a')", "https://other/"),
        ("new URL('arn:aws:s3:::bucket').pathname", "aws:s3:::bucket"),
        ("(u => [u.hostname, u.pathname])(new URL('s3://Bucket/a/b.txt'))", ["Bucket", "/a/b.txt"]),
        ("(u => [u.username, u.password, u.origin])(new URL('http://a:b@[::1]:81'))", ["a", "b", "http://[::1]:81"]),
        ("(u => (u.searchParams.set('a', 'x y'), u))(new URL('http://h?a=1&b=2&a=3'))", "http://h/?a=x+y&b=2"),
        ("(u => (u.search = 'b=2', [...u.searchParams]))(new URL('http://h?a=1'))", [["b", "2"]]),
        ("['/relative', 'http://', 'http://h:99999'].map(u => URL.canParse(u))", [False] * 3),
        ("[...new URLSearchParams('?a=x+y%26%C3%A9&b&c=%zz=')]", [["a", "x y&é"], ["b", ""], ["c", "%zz="]]),
        ("new URLSearchParams({a: 'x&é', n: 1}).toString()", "a=x%26%C3%A9&n=1"),
    ],
)
def test_web_globals_behave_as_in_a_browser(value, source, expected):
    assert value(f"return {source}") == expected


def test_structured_clone_copies_deeply_and_keeps_cycles(value):
    assert value("""
        const a = {when: new Date(0), map: new Map([[1, {n: 1}]]), bytes: new Uint8Array([1]), list: [new Set([1])]};
        a.self = a;
        const b = structuredClone(a);
        a.map.get(1).n = a.bytes[0] = 2; a.when.setTime(5); a.list[0].clear();
        return [b.self === b, b.map.get(1).n, b.bytes[0], b.when.getTime(), b.list[0].size]
    """) == [True, 1, 1, 0, 1]


def test_a_script_may_declare_the_names_of_globals(value):
    assert value("const sleep = 1, URL = 2, process = 3, timers = 4; return sleep + URL + process + timers") == 10
