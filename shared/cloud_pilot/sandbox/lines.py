"""Finds the line of the script that an error came from.

QuickJS records a position only at calls, operators, throws and expression statements. For `const a = b.c.d` or
`return missing` it names the last position before the fault, so the error's text has to lead the rest of the way.
"""

import re

_MAX_CANDIDATES = 3
_SCRIPT_FRAME = re.compile(r"\beval_script:(\d{1,9}):")
_BARE_THROW = re.compile(r"\bthrow\b(?!\s+new\s+\w*Error\b)")
_CALL = re.compile(r"[\w$\])]\(")
_QUOTED_KEY = re.compile(r"""(?<=[\w$\])])\[["'](\w+)["']\]""")
# Closing quotes are optional, so that the cost stays linear.
_COMMENT_OR_STRING = re.compile(r"""//.*|"(?:[^"\\]|\\.)*"?|'(?:[^'\\]|\\.)*'?""")

_ITERATION = r"\bof\b|\.\.\.|\]\s*=(?!=)"
_DESTRUCTURING = r"\}\s*(=(?![=>])|of\b)|\bObject\.\w+\("
_INDEXING = r"[\w$\])]\["


def suspects(lines: list[str], text: str, stack: str) -> list[int]:
    """The numbers of the lines that can have raised the error: nearly always one, and none if it cannot be told."""
    code = [_COMMENT_OR_STRING.sub(" ", _QUOTED_KEY.sub(r".\1", line)) for line in lines]
    frame = _SCRIPT_FRAME.search(stack)
    if not frame:
        # A value that is not an Error has no stack, but often only one line can have thrown it.
        throws = [number for number, line in enumerate(code, 1) if _BARE_THROW.search(line)]
        return throws if len(throws) == 1 and not stack and not any("reject" in line for line in code) else []
    # The engine puts an unclosed bracket on the line after the last.
    recorded = max(1, min(int(frame[1]), len(lines)))
    for sign in _signs(text):
        if found := _scan(code, recorded, re.compile(sign)):
            return found[:1] if text.startswith("ReferenceError") else found[:_MAX_CANDIDATES]
    return [recorded]


def _signs(text: str) -> list[str]:
    """What the source of such an error looks like, likeliest first."""
    if name := re.fullmatch(r"ReferenceError: ([\w$]+) is not (defined|initialized)", text):
        return [rf"(?<![\w$])(?<![^.]\.)(?<!typeof ){re.escape(name[1])}(?![\w$:])"]
    if re.match(r"TypeError: (cannot read property 'Symbol\.(asyncI|i)terator'|value is not iterable)", text):
        return [_ITERATION]
    if name := re.match(r"TypeError: cannot (?:read|set) property '(.*)' of ", text):
        return [rf"(?<!\?)\.{re.escape(name[1])}(?![\w$])", _INDEXING] if name[1].isidentifier() else [_INDEXING]
    return [_DESTRUCTURING] if text.startswith("TypeError: Cannot convert undefined or null") else []


def _scan(code: list[str], recorded: int, sign: re.Pattern[str]) -> list[int]:
    """Lines with the sign, up to the next call: a fault beyond that would have the call's position."""
    found = []
    for number, line in enumerate(code[recorded - 1 :], recorded):
        if sign.search(line):
            found.append(number)
        if found and number > recorded and _CALL.search(line):
            break
    return found
