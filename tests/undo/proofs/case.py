from typing import NamedTuple


class Case(NamedTuple):
    service: str
    action: str
    params: dict
    look: tuple
    """The read that shows the state: its action, its parameters and optionally JMESPath."""
    given: tuple = ()
    """Writes, as `(action, params)`, that set the account up."""


def cases(service, look, *writes, given=()):
    """One case for each `(action, params)` or `(action, params, *more given)`, all judged by the same read."""
    return [Case(service, action, params, look, (*given, *more)) for action, params, *more in writes]


def pair(service, look, one, opposite, *overwrites):
    """The first write in an account without it, then its opposite and any overwrites in an account with it."""
    return cases(service, look, one) + cases(service, look, opposite, *overwrites, given=[one])
