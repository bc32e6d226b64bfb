"""Recognises a query that spells out an operation, a command line, a permission or a resource type."""

import re

from cloud_pilot.catalog.file import Catalog
from cloud_pilot.catalog.search.tables import read_commands, read_named
from cloud_pilot.catalog.search.words import form_key, name_words
from cloud_pilot.spelling import fold

_IDENTIFIER = re.compile(r"[A-Za-z0-9][A-Za-z0-9_.-]*(?:/v[0-9]+$)?")
_JOINED = re.compile(r"\b(?:[a-z][a-z0-9]*_\w+|[A-Za-z][A-Za-z0-9]*[.:][\w.:/-]+)")
_GLOBAL_FLAG = re.compile(r" --(?:debug|quiet|no-[\w-]+|[\w-]+[= ]\S+)")
_SERVICE_COMMAND = re.compile(r"\b(?:aws|aliyun|hcloud) +([\w-]+) +([\w-]+)(?: +-| *$)")
_CLI_SERVICES = {"s3api": "s3", "deploy": "codedeploy", "configservice": "config"}
_PROGRAMS = ("aws ", "az ", "gcloud ", "gsutil ", "bq ", "aliyun ", "ossutil ", "hcloud ", "obsutil ")
# Google's permission `compute.disks.create` is for the operation `compute.disks.insert`.
_PERMISSION_VERBS = {"create": "insert", "update": "patch"}
_MOST_IDENTIFIERS = 16
_LONGEST_COMMAND = 8
_RELEASE_TRACKS = ("alpha", "beta")

_COMMAND = 2.0
_NEXT_IN_COMMAND = 0.3
_NAME = 0.6
_SERVICE = 0.5


def exact_matches(catalog: Catalog, text: str) -> dict[int, float]:
    """What to add to the score of each operation that is named."""
    names: set[str] = set()
    qualifiers: set[str] = set()
    for identifier in _IDENTIFIER.findall(text)[:_MOST_IDENTIFIERS]:
        # Dots may be part of a name (`instances.list`), or lead up to it (`ec2.create_vpc`).
        steps = identifier.strip(".").split(".")[-_LONGEST_COMMAND:]
        qualifiers.update(map(fold, (*steps, ".".join(steps[:2]))))
        verbs = {steps[-1], _PERMISSION_VERBS.get(steps[-1], steps[-1])}
        endings = (".".join([*steps[at:-1], verb]) for at in range(len(steps)) for verb in verbs)
        names |= {fold(ending) for ending in endings if len(name_words(ending)) > 1 or ending == text.strip()}
    named = []
    if command := _SERVICE_COMMAND.search(_GLOBAL_FLAG.sub(" ", text)):
        qualifiers.add(meant := fold(_CLI_SERVICES.get(command[1], command[1])))
        # A name of one word counts only with its service: "aws list buckets" is no command.
        named = [(number, meant) for number, each in read_named(catalog, [fold(command[2])]) if fold(each) == meant]
    named += read_named(catalog, names)
    matches = {number: _NAME + _SERVICE * (fold(service) in qualifiers) for number, service in named}
    for form, ids in _commands(catalog, text):
        # Within a sentence, a type or a permission may be only what the request is about.
        bonus = _COMMAND if " " not in text.strip() or form.startswith(_PROGRAMS) else _NAME + _SERVICE
        matches |= {number: bonus - _NEXT_IN_COMMAND * place for place, number in enumerate(ids)}
    return matches


def _commands(catalog: Catalog, text: str) -> list[tuple[str, list[int]]]:
    """The longest known command that the text has, or else its types and permissions."""
    typed = [word for word in _GLOBAL_FLAG.sub(" ", text).split() if word not in _RELEASE_TRACKS]
    start = next((at for at, word in enumerate(typed) if f"{word.strip('`$').lower()} " in _PROGRAMS), 0)
    # A command line may go on with arguments, but `aws_lb` is not the start of `aws_lb_listener`.
    line = typed[start : start + _LONGEST_COMMAND]
    starts = {form_key(" ".join(line[: at + 1])) for at in range(len(line))}
    single = set(map(form_key, _JOINED.findall(text)[:_MOST_IDENTIFIERS]))
    known = read_commands(catalog, starts | single)
    if longest := max(starts & known.keys(), key=len, default=""):
        return [(longest, known[longest])]
    return sorted(known.items())
