"""A secret parameter that a cloud quotes in an error is masked, and what only resembles it is not."""

from urllib.parse import quote

from cloud_pilot.echoes import MASK
from cloud_pilot.errors import InputError
from cloud_pilot.gate.disclosure import clean_message

PHRASE = "correct horse/battery+staple 42"
ROLE = "arn:aws:iam::111122223333:role/app"


def cleaned(message, *secrets):
    clean_message(error := InputError(message), (), secrets)
    return str(error)


def test_a_parameter_is_masked_whole_or_cut_short():
    for secret, echo in [
        ("hunter2", "hunter2"),
        (PHRASE, PHRASE),
        (PHRASE, PHRASE[:12]),
        (PHRASE, PHRASE[:25]),
        (PHRASE, quote(PHRASE, safe="")[:24]),
        (PHRASE, PHRASE.replace("/", "\\/")),
        (PHRASE, PHRASE.replace("/", "\\/")[:25]),
        (PHRASE * 10_000, PHRASE * 2),
    ]:
        assert cleaned(f"Bad: '{echo}...' or {echo}", secret) == f"Bad: '{MASK}...' or {MASK}"


def test_what_only_starts_like_a_parameter_stays():
    message = "arn:aws:iam::111122223333:role/admin and arn:aws:iam::111122223333:role/a-b must use https:// only."
    assert cleaned(message, ROLE, "https://hooks.example.com/T0", "") == message
