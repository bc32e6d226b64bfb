"""Turns a spec's documentation into short plain text."""

import html
import re

_BLOCK_END = re.compile(r"</(?:p|li|dt|dd)>")
_TAG = re.compile(r"<[^>]*(?:>|$)")
_ASIDE = re.compile(r"^\s*<(note|important)>.*?</\1>", re.DOTALL)
_SENTENCE_END = re.compile(r"(?<!e\.g)(?<!i\.e)\. (?=[A-Z])")
_SEE_ALSO = re.compile(r" (?:For (?:more|additional) (?:information|details)|To learn more)\b.*?(?:\.(?= |$)|$)")


def plain(markup: str, limit: int) -> str:
    """At most `limit` characters of text, ending with a whole sentence where one fits."""
    if markup.startswith(("<note>", "<important>")):
        markup = _ASIDE.sub("", markup).strip() or markup
    text = _TAG.sub("", _BLOCK_END.sub(" ", markup[: limit * 4]))
    text = _SEE_ALSO.sub("", " ".join(html.unescape(text).split()))
    if len(text) <= limit:
        return text
    end = text.rfind(". ", 0, limit)
    return text[: end + 1] if end > 0 else text[: limit - 3].rsplit(" ", 1)[0] + "..."


def first_sentence(text: str, limit: int) -> str:
    end = _SENTENCE_END.search(text)
    sentence = text[: end.start() + 1] if end else text
    return sentence if len(sentence) <= limit else sentence[: limit - 3].rsplit(" ", 1)[0] + "..."
