import pytest

from cloud_pilot.errors import ScriptError


@pytest.mark.parametrize(
    ("code", "text", "line"),
    [
        ("let a = = 1", "SyntaxError", 1),
        ("const a = 1;\n\n  const b = ;\nreturn a", "SyntaxError", 3),
        ("if (true) {\n  return 1\n", "SyntaxError", 2),
        ("const a = 1;\r\nthrow new Error('mine')\r\n", "Error: mine", 2),
        ("await sdk.request({});\nawait sleep(1);\nnull.x;\nreturn 1", "TypeError", 3),
        ("function f() {\n  return missing\n}\n[1].map(f)", "missing is not defined", 2),
        ("const a = 1;\nconst b = 2;\nJSON.parse('{')", "SyntaxError", 3),
        ("const a = 1;\nconst b = 2;\neval('null.x')", "TypeError", 3),
        ("\nnew URL('nonsense')", "Invalid URL", 2),
        ("\nthrow 'plain'", "plain", 2),
        ("const r = await sdk.request({error: {code: 'Denied'}});\nif (r.error) throw r.error", "Denied", 2),
        ("setTimeout(() => {\n  null.x\n});\nawait sleep(1e6)", "TypeError", 2),
        ("setTimeout(async () => {\n  await 1;\n  null.x\n});\nawait sleep(1e6)", "TypeError", 3),
        ("queueMicrotask(() => {\n  null.x\n});\nawait sleep(1e6)", "TypeError", 2),
        ("[1].forEach(async n => {\n  await sdk.request(n);\n  null.x\n})", "TypeError", 3),
    ],
)
def test_an_error_quotes_the_scripts_own_line(run, code, text, line):
    error = run(code).error
    assert isinstance(error, ScriptError)
    assert text in error.message
    assert f"at line {line}: {code.splitlines()[line - 1].strip()}" in error.message


@pytest.mark.parametrize(
    "statement",
    [
        "return missing",
        "if (missing) {}",
        "const all = [...missing]",
        "const fs = require('fs')",
        "const id = r.data.Id",
        "const id = `${r.data.Id}`",
        "const id = r.data['Id']",
        "return r.data[0]",
        "return r.data.map(item => item.Id)",
        "const {Id} = r.data",
        "const [first] = r.data",
        "for (const item of r.data) {}",
        "for (const item of r) {}",
        "const keys = Object.keys(r.data)",
        "const id = r.nothing()",
    ],
)
def test_the_line_is_right_for_statements_whose_position_the_engine_does_not_record(run, statement):
    code = f"const r = await sdk.request({{}});\nconst note = 'missing r.Id'; // of r.Id\n{statement}\nsleep(r.Id)"
    assert run(code).error.message.splitlines()[1] == f"at line 3: {statement}"


def test_lines_that_cannot_be_told_apart_are_both_named(run):
    message = run("const a = await sdk.request({});\nconst x = a.Id;\nconst y = x.Id;").error.message
    assert "at line 2: const x = a.Id;\nor at line 3: const y = x.Id;\nAn sdk call" in message


def test_no_line_is_guessed_where_several_could_have_thrown(run):
    assert "at line" not in run("if (false) throw 'a';\nthrow 'b'").error.message


def test_an_error_in_a_function_that_was_not_awaited_is_a_warning(run):
    outcome = run("async function main() {\n  await sdk.request(1);\n  null.x\n}\nmain()")
    assert "TypeError" in outcome.warnings[-1]
    assert "at line 3: null.x" in outcome.warnings[-1]


@pytest.mark.parametrize(
    ("code", "remedy"),
    [
        ("require('aws-sdk')", "sdk.request"),
        ("import fs from 'fs'", "sdk.request"),
        ("await import('fs')", "sdk.request"),
        ("await fetch('/')", "sdk.request"),
        ("process.env.HOME", "sdk.request"),
        ("Buffer.from('a')", "TextEncoder"),
    ],
)
def test_what_node_has_fails_with_what_to_use_instead(run, code, remedy):
    assert remedy in run(code).error.message


def test_a_promise_that_cannot_settle_is_an_error_and_not_a_timeout(run):
    assert "never settle" in run("await sdk.request(1); await new Promise(() => {})").error.message


@pytest.mark.parametrize(
    "thrown",
    [
        "null",
        "Symbol()",
        "new Error('x'.repeat(1e6))",
        r"new Error('\ud800')",
        "new Proxy({}, {get() { throw 1 }, getPrototypeOf() { throw 1 }})",
        "Object.assign(new Error(), {stack: 'eval_script:999999:1'})",
    ],
)
def test_anything_thrown_gives_a_short_error(run, thrown):
    error = run(f"throw {thrown}").error
    assert isinstance(error, ScriptError)
    assert len(error.message.encode()) < 3000
