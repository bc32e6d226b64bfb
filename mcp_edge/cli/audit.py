"""cloud-pilot audit"""

from argparse import Namespace
from typing import Any

from cloud_pilot.audit.reading import moment, select
from cloud_pilot.config.load import load
from cloud_pilot.errors import InputError, UnavailableError
from cloud_pilot.tools.envelope import Result
from mcp_edge.cli import display
from mcp_edge.cli.parser import AUDIT_FILTERS
from mcp_edge.cli.terminal import say


def audit(options: Namespace) -> int:
    settings = load(options.config, options.env_file)
    if settings.config.audit.type != "file":
        raise InputError("audit.type is console, so the records are in the server's standard error. Read them there.")
    if options.limit < 0:
        raise InputError("--limit cannot be negative. Use 0 for all records.")
    patterns = {field: pattern for field in AUDIT_FILTERS if (pattern := getattr(options, field))}
    since, until = (moment(text) if text else None for text in (options.since, options.until))
    result: Result = {"status": "ok", "results": [], "warnings": []}
    try:
        with settings.audit_path.open("rb") as lines:
            found = select(lines, patterns, since=since, until=until, limit=options.limit)
    except FileNotFoundError:
        result["warnings"].append(f"There is no audit log at {settings.audit_path} yet.")
    except OSError as error:
        raise UnavailableError(f"Cannot read {settings.audit_path}: {error.strerror}. Check its permissions.") from None
    else:
        result["results"] = found.records
        if found.total > len(found.records):
            result["warnings"].append(
                f"These are the latest {len(found.records)} of {found.total}. Use --limit 0 for all."
            )
        if damaged := found.damaged_lines:
            result["warnings"].append(f"{len(damaged)} lines are not audit records; the first is line {damaged[0]}.")
    return display.show(result, as_json=options.json, body=_records)


def _records(result: Result) -> None:
    if not result["results"]:
        say("No records match.")
        return
    display.table([("TIME (UTC)", "CALLER", "OUTCOME", "WHERE", "WHAT"), *map(_row, result["results"])])


def _row(record: dict[str, Any]) -> tuple[str, ...]:
    named = ":".join(record[key] for key in ("service", "operation") if key in record)
    what = (
        named
        if record.get("event") == "call"
        else f"{record.get('event')} {record.get('query') or named or record.get('run', '')}"
    )
    if error := record.get("error"):
        what += f" ({error['code']})"
    where = "/".join(record[key] for key in ("account", "region") if record.get(key))
    return record["time"][:19].replace("T", " "), record.get("caller", ""), record.get("outcome", ""), where, what
