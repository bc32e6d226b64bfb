"""Words each way in which a script can fail, with its line and a remedy."""

import re

from cloud_pilot.errors import LimitError, ScriptError
from cloud_pilot.sandbox.limits import KB, MAX_CODE_BYTES, MAX_CONTAINERS, MAX_ERROR_CHARS, MAX_MESSAGE_BYTES, MB

_MAX_QUOTE_CHARS = 200
_SCRIPT_FRAME = re.compile(r"\beval_script:(\d{1,9}):")
_BARE_THROW = re.compile(r"\bthrow\b(?!\s+new\s+\w*Error\b)")
_IMPORT = re.compile(r"\s*(import|export)\b")

_NO_MODULES = "Scripts have no modules. Call the cloud with sdk.request({service, action, params})."
_HINTS = {
    r"^ReferenceError: (require|module|exports|AWS) is not defined|Error (resolving|loading) module": _NO_MODULES,
    r"^ReferenceError: (fetch|XMLHttpRequest|WebSocket) is not defined": (
        "Scripts have no network. Call the cloud with sdk.request({service, action, params})."
    ),
    r"^ReferenceError: process is not defined": (
        "Scripts have no process or environment. Pass account and region to sdk.request, and return the result."
    ),
    r"^ReferenceError: Buffer is not defined": (
        "Use Uint8Array.fromBase64(text), bytes.toBase64(), TextEncoder and TextDecoder."
    ),
}


def locate(code: str, text: str, stack: str) -> str:
    """The guest's account of an error, with the line of `code` that it came from."""
    lines = code.rstrip().split("\n")
    # The engine puts an unclosed bracket on the line after the last.
    number = min(_line_number(lines, stack), len(lines))
    message = _shorten(text, MAX_ERROR_CHARS)
    if not number:
        hint = _hint(text, "") or ("" if stack else "To get a line number, throw new Error(...).")
        return f"{message}\n{hint}".rstrip()
    line = lines[number - 1].strip()
    return f"{message}\nat line {number}: {_shorten(line, _MAX_QUOTE_CHARS)}\n{_hint(text, line)}".rstrip()


def _line_number(lines: list[str], stack: str) -> int:
    if frame := _SCRIPT_FRAME.search(stack):
        return int(frame[1])
    # A value that is not an Error has no stack, but often only one line can have thrown it.
    throws = [number for number, line in enumerate(lines, 1) if _BARE_THROW.search(line)]
    return throws[0] if len(throws) == 1 and not stack and not any("reject" in line for line in lines) else 0


def _hint(text: str, line: str) -> str:
    if text.startswith("SyntaxError") and _IMPORT.match(line):
        return _NO_MODULES
    return next((hint for pattern, hint in _HINTS.items() if re.search(pattern, text[:MAX_ERROR_CHARS])), "")


def _shorten(text: str, limit: int) -> str:
    return text if len(text) <= limit else f"{text[:limit]}... (cut)"


def never_settles() -> ScriptError:
    return ScriptError(
        "The script awaits a Promise that can never settle: no call or timer is pending. "
        "Check that each new Promise(...) calls resolve or reject."
    )


def stack_overflow() -> LimitError:
    return LimitError(
        "The script ran out of stack. Check for recursion that never ends, or rewrite deep recursion as a loop.",
        code="stack_overflow",
    )


def out_of_memory(limit: int) -> LimitError:
    return LimitError(
        f"Stopped at the memory limit of {limit / MB:g} MB. Keep less: narrow each call with filters or select.",
        code="memory_limit",
    )


def code_too_large() -> LimitError:
    return LimitError(
        f"The script is larger than {MAX_CODE_BYTES // KB} KB. Split it over several calls.", code="code_too_large"
    )


def output_too_large() -> LimitError:
    return LimitError(
        f"The result, or the arguments of the calls in flight, came to more than {MAX_MESSAGE_BYTES // MB} MB or "
        f"{MAX_CONTAINERS:,} objects and arrays. Return less, or send less at a time.",
        code="output_too_large",
    )


def response_too_large() -> LimitError:
    return LimitError(
        f"A call finished, but its response is larger than {MAX_MESSAGE_BYTES // MB} MB. "
        "Narrow it with filters or select.",
        code="response_too_large",
    )


def engine_failed() -> ScriptError:
    return ScriptError(
        "The script left its engine unable to report what it did. "
        "Leave the built-in objects as they are, and pass only plain data."
    )
