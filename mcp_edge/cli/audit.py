"""cloud-pilot audit, and its actions: verify, seal and archive"""

import time
from argparse import Namespace
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache
from typing import Any

from cloud_pilot.audit.log import AuditLog, open_audit, open_trail
from cloud_pilot.audit.reading import Filter, moment
from cloud_pilot.audit.trail import Trail
from cloud_pilot.audit.verifying import remember
from cloud_pilot.errors import InputError, PilotError, RefusedError, UnavailableError
from cloud_pilot.store.stores import open_stores
from cloud_pilot.tools.envelope import Result
from mcp_edge.cli import display
from mcp_edge.cli.parser import AUDIT_FILTERS
from mcp_edge.cli.settings import settings_of
from mcp_edge.cli.terminal import local_caller, say, table

_DAMAGE_SHOWN = 50


def audit(options: Namespace) -> int:
    if options.limit < 0:
        raise InputError("--limit cannot be negative. Use 0 for all records.")
    patterns = {field: pattern for field in AUDIT_FILTERS if (pattern := getattr(options, field))}
    since, until = (moment(text) if text else None for text in (options.since, options.until))
    with _opened(options) as (trail, _):
        found = trail.select(Filter(patterns, since, until), options.limit)
    warnings = []
    if found.total != len(found.records):
        warnings.append(f"These are the latest {len(found.records)} of {found.total or 'more'}. Use --limit 0 for all.")
    if places := found.unreadable:
        warnings.append(f"{len(places)} entries are not audit records; the first is {places[0]}.")
    result: Result = {"status": "ok", "results": found.records, "warnings": warnings}
    return display.show(result, as_json=options.json, body=_records)


def verify(options: Namespace) -> int:
    with _opened(options) as (trail, _):
        began, report = time.time(), trail.verify(options.archive)
        if not options.archive:
            try:
                remember(trail, report, local_caller(), began)
            except PilotError as error:
                report.notes.append(f"The console will not show this result. {error}")
    found = {
        "intact": not report.damage,
        "sealed": report.sealed,
        "unsealed": report.unsealed,
        "lastSeal": report.last_seal,
        "head": report.head,
        "follows": report.follows,
        "damage": [{key: value for key, value in vars(each).items() if value is not None} for each in report.damage],
    }
    result: Result = {"status": "ok", "result": found, "warnings": report.notes}
    if report.damage:
        message = (
            "The audit log is not as it was sealed. Restore it from a backup, "
            "or keep it as evidence and go on with `cloud-pilot audit archive --accept-damage`."
        )
        result |= {"status": "error", "error": {"code": "audit_damaged", "message": message}}
    return display.show(result, as_json=options.json, body=_report)


def seal(options: Namespace) -> int:
    with _opened(options) as (_, log):
        count = log.seal()
    result: Result = {"status": "ok", "result": {"sealed": count}}
    return display.show(result, as_json=options.json, body=lambda _: say(f"Records sealed now: {count}."))


def archive(options: Namespace) -> int:
    with _opened(options) as (trail, log):
        damage = trail.verify().damage
        if damage and not options.accept_damage:
            raise RefusedError(
                "The audit log is damaged. See `cloud-pilot audit verify`, then add --accept-damage to go on.",
                code="audit_damaged",
            )
        if damage:
            log.close()
        else:
            log.seal()
        name = trail.archive()
        # The new log says who closed the old one and in what state, so that archiving cannot hide damage.
        outcome = "damaged" if damage else "ok"
        log.record(
            "archive", local_caller(), {"outcome": outcome, "archive": name, "damage": len(damage)}, durable=True
        )
        log.seal()
    result: Result = {"status": "ok", "result": {"archive": name}}
    return display.show(result, as_json=options.json, body=lambda _: say(f"The log so far is the archive {name}"))


@contextmanager
def _opened(options: Namespace) -> Iterator[tuple[Trail, AuditLog]]:
    settings = settings_of(options)
    stores = cache(lambda: open_stores(settings))
    try:
        yield open_trail(settings, stores), open_audit(settings, stores)
    except OSError as error:
        raise UnavailableError(
            f"The audit log cannot be used: {error}. Check its disk space and permissions.", code="audit_unavailable"
        ) from None


def _report(result: Result) -> None:
    found = result["result"]
    for each in found["damage"][:_DAMAGE_SHOWN]:
        place = [each[key] for key in ("file", "object") if key in each]
        place += [f"{key} {each[key]}" for key in ("line", "record") if key in each]
        more = f" and {each['count'] - 1} more" if each["count"] > 1 else ""
        say(f"{each['kind']}: {', '.join(place) or 'records'}{more}. {each['detail']}")
    if (hidden := len(found["damage"]) - _DAMAGE_SHOWN) > 0:
        say(f"... and {hidden} more places. Use --json for all.")
    say(f"{'Intact' if found['intact'] else 'Damaged'}: {found['sealed']} sealed, {found['unsealed']} not sealed yet.")
    if found["head"]:
        say(f"The chain ends with seal {found['lastSeal']}: {found['head']}")
    if found["follows"]:
        say(f"It continues the archive {found['follows']}")


def _records(result: Result) -> None:
    if not result["results"]:
        say("No records match.")
        return
    table([("TIME (UTC)", "CALLER", "OUTCOME", "WHERE", "WHAT"), *map(_row, result["results"])])


def _row(record: dict[str, Any]) -> tuple[str, ...]:
    named = ":".join(record[key] for key in ("service", "operation") if key in record)
    subject = record.get("query") or named or record.get("tool") or record.get("change") or record.get("run", "")
    what = named if record.get("event") == "call" else f"{record.get('event')} {subject}"
    if error := record.get("error"):
        what += f" ({error['code']})"
    where = "/".join(record[key] for key in ("account", "region") if record.get(key))
    return record["time"][:19].replace("T", " "), record.get("caller", ""), record.get("outcome", ""), where, what
