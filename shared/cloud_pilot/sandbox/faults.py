"""Words each way in which a script can fail, with its line and a remedy."""

import re

from cloud_pilot.errors import LimitError, ScriptError
from cloud_pilot.sandbox.limits import KB, MAX_CODE_BYTES, MAX_CONTAINERS, MAX_ERROR_CHARS, MAX_MESSAGE_BYTES, MB
from cloud_pilot.sandbox.lines import suspects

_MAX_QUOTE_CHARS = 200
_IMPORT = re.compile(r"\s*(import|export)\b")

_COMMAND = re.compile(r"\s*(aws|az|gcloud|gsutil|aliyun|hcloud|terraform|tofu|kubectl) [a-z-]")
_NOT_IN_SDK = re.compile(r"\bsdk\.(?!(request|each|wait)\b)\w")
_RETURNS_A_VALUE = re.compile(r"\breturn +(?!undefined\b)[^\s;}]")
_OF_NOTHING = re.compile(r"TypeError: cannot read property .* of (undefined|null)")

_NO_MODULES = "Scripts have no modules. Call the cloud with sdk.request({service, action, params})."
_ANSWER = "An sdk call gives {success, data, error}: the cloud's answer is in data, which is null if the call failed."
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
    message = _shorten(text, MAX_ERROR_CHARS)
    quotes = {number: lines[number - 1].strip() for number in suspects(lines, message, stack)}
    places = [f"at line {number}: {_shorten(line, _MAX_QUOTE_CHARS)}" for number, line in quotes.items()]
    hint = _hint(message, next(iter(quotes.values()), ""), code)
    if not (places or hint or stack):
        hint = "To get a line number, throw new Error(...)."
    return "\n".join(filter(None, [message, "\nor ".join(places), hint]))


def _hint(message: str, line: str, code: str) -> str:
    if message.startswith("SyntaxError") and _IMPORT.match(line):
        return _NO_MODULES
    if message.startswith("SyntaxError") and _COMMAND.match(line):
        return "code is JavaScript, and there is no shell. Give service, action and params; search finds them."
    if message.startswith("TypeError") and _NOT_IN_SDK.search(line):
        return "sdk has only request, each and wait. Use sdk.request({service, action, params})."
    if _OF_NOTHING.match(message) and "sdk.request" in code:
        return _ANSWER
    if message.startswith("SyntaxError") and "'}'" in message:
        return "Check that the brackets are balanced."
    return next((hint for pattern, hint in _HINTS.items() if re.search(pattern, message)), "")


def _shorten(text: str, limit: int) -> str:
    return text if len(text) <= limit else f"{text[:limit]}... (cut)"


def returned_nothing(code: str) -> list[str]:
    """A warning if the script meant to return a value, since null would look like "none found"."""
    warning = (
        "The script returned undefined. code is the body of a function, so return at its top level. "
        "The answer to an sdk call is in its data."
    )
    return [warning] if _RETURNS_A_VALUE.search(code) else []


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
