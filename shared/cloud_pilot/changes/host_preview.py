"""What a call to a host would do, as its approver and its requester are shown it."""

import re
from hashlib import sha256
from typing import Any

from cloud_pilot.changes.model import Plan, Program
from cloud_pilot.gate.host_diff import Comparison
from cloud_pilot.gate.host_order import Order
from cloud_pilot.gate.host_text import text_of
from cloud_pilot.gate.hosts import Passed
from cloud_pilot.gate.masking import mask_text

_NO_DIFF = "Only the approver sees the diff, because it would show the file, and reads of this host need approval."
_UNSEEN = re.compile(rb"[\x01-\x08\x0b-\x1f\x7f]|\xef\xbb\xbf")
_LONG_DIFF = 1_000
_RESTART = {"reversible": False, "whyNot": "A restart interrupts the service.", "warnings": []}


def plan_of(order: Order, passed: Passed, warnings: list[str], undoes: str) -> Plan:
    """`order` is the one that `passed` has, once it is bound."""
    host, shown = passed.host, {"step": 1, **order.facts}
    if order.changes:
        shown["impact"] = {"reversible": True, "warnings": []} if order.is_on_file else _RESTART
    view = {**shown, "resource": order.resolved} if order.resolved else {**shown}
    cautions = []
    if order.resolved != order.params.get("path", order.resolved):
        cautions.append("The path that was asked for resolves to another, and that is the one it acts on.")
    if order.is_on_file:
        compared = Comparison(
            order.resolved, order.before, order.after, passed.sending.hide_password, restores=bool(undoes)
        )
        cautions += _cautions(order, compared)
        view |= {"diff": compared.for_approver, "params": shown["params"] | _about_file(order, compared)}
        shown |= {"diff": compared.for_requester} if host.auto_approve_reads else {"noDiff": _NO_DIFF}
    view["impact"] = {**shown.get("impact", {}), "warnings": cautions}
    if "resource" in view:
        view["resource"] = mask_text(view["resource"])
    where = f"{host.user}@{host.address}:{host.port}, with the key {host.fingerprint}"
    parts = {"order": order.as_json(), "view": view, "shown": shown}
    return Plan(Program(undo=undoes), "", 0, {}, [], {shown["account"]: where}, warnings, [], host=parts)


def _about_file(order: Order, compared: Comparison) -> dict[str, Any]:
    if order.after is None:
        return {}
    about = {"file": "new" if order.before is None else "replaced", "mode": f"{order.mode:o}"}
    # A checksum would let anyone who has the rest of a text guess at the secrets in it.
    return about | ({"sha256": sha256(order.after).hexdigest()} if text_of(order.after) is None else {})


def _cautions(order: Order, compared: Comparison) -> list[str]:
    new, dropped = len(compared.new_secrets), len(compared.dropped_secrets)
    before, after, lines = order.before or b"", order.after or b"", len(compared.for_approver)
    text = text_of(after)
    applying = {
        "The file already holds exactly this.": order.before == order.after,
        "The new content is binary, so it cannot be shown. One NUL byte makes a script or a config file count as "
        "binary, and it may still work. Approve only if its sha256 is one that you trust.": text is None,
        "The new content is not UTF-8. Its other bytes are written as \\xNN.": text and text.encode() != after,
        "It adds carriage returns, a byte order mark or control characters. They are written as \\r, \\ufeff or "
        "\\xNN.": text and set(_UNSEEN.findall(after)) - set(_UNSEEN.findall(before)),
        f"The diff has {lines:,} lines, and a change can be anywhere in them.": lines > _LONG_DIFF,
        f"Masked values that are new to the file: {new}.": new,
        f"Masked values that the file has now, and would lose: {dropped}.": dropped,
        "A value that looks like a secret is shown, because it could be a command or a path.": compared.shows_values,
    }
    return [caution for caution, applies in applying.items() if applies]
