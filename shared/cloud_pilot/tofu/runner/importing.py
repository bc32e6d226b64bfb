"""Takes an existing resource into the state, and writes its HCL if the workspace has none for it."""

import json
import re
from dataclasses import replace

from cloud_pilot.errors import InputError
from cloud_pilot.tofu import editing
from cloud_pilot.tofu.hcl.files import clean_files
from cloud_pilot.tofu.model import HclError, Problem
from cloud_pilot.tofu.review.state_file import instances
from cloud_pilot.tofu.runner.applying import cleared
from cloud_pilot.tofu.runner.assignment import Assignment
from cloud_pilot.tofu.runner.keeping import Keeper, locked
from cloud_pilot.tofu.runner.planning import validated
from cloud_pilot.tofu.runner.process import Ended
from cloud_pilot.tofu.runner.session import Session, session
from cloud_pilot.tofu.supply.pins import Pins
from cloud_pilot.tofu.workspace import Revision
from cloud_pilot.tools.envelope import Result

_GENERATED = "cloud-pilot-generated.txt"
_UNSET = re.compile(r"\s*(\w+\s*=\s*null\b.*|tags_all\s*=\s*\{\}|#.*)")
_EMPTY = re.compile(r"""\s*\w+\s*=\s*(0|""|false|\[\]|\{\})\s*""")
_MOST_REPAIRS = 5


def import_into(tofu: Session, address: str, found_id: str) -> Ended:
    return tofu.tofu("import", "-no-color", "-lock=false", "--", address, found_id)


def adopt(work: Assignment, plan_id: str) -> Result:
    _, plan = cleared(work, plan_id)
    address, found_id = plan.stack["import"]
    revision, name, text = work.revision(plan.stack["revision"]), f"imported-{address.replace('.', '-')}.tf", ""
    # Then the HCL with this resource is what the cloud is at, and the way back from a later apply.
    is_in_step = work.workspace.applied == revision.number and not work.workspace.is_partly_applied
    with locked(work) as keeper:
        if address.startswith("module.") or address.partition("[")[0] in revision.addresses:
            pins = work.pins(revision, keeper.stored[1])
        else:
            text, pins = _generate(work, keeper, revision, name, address, found_id)
            revision = replace(revision, files={**revision.files, name: text})
        with session(work, revision, pins, keeper.stored) as tofu:
            work.course.enter("importing")
            tofu.check(import_into(tofu, address, found_id))
            # The HCL first: a resource that is in the state alone would be planned for deletion.
            while text and not _add_file(work, name, text, pins):
                pass
            work.mark(work.workspace.revision)
            keeper.save(tofu)
        held = {each.address.partition("[")[0] for each in instances(keeper.stored[1])}
        is_in_step |= not work.workspace.applied and held >= set(revision.addresses)
        # Someone may have written in the meantime.
        is_in_step &= work.workspace.revision == revision.number + bool(text)
        keeper.settle(work.workspace.revision if is_in_step else None)
    work.add_to_history("import", revision=work.workspace.revision, address=address)
    written = {"filename": name, "hcl": work.secrets.text(text)} if text else {}
    return {
        "status": "ok",
        "workspace": work.workspace.name,
        "revision": work.workspace.revision,
        "result": {"imported": address, **written},
        "next": "Call plan: if the HCL matches what is there, it shows no change to this resource.",
    }


def _generate(
    work: Assignment, keeper: Keeper, revision: Revision, name: str, address: str, found_id: str
) -> tuple[str, Pins]:
    if "[" in address or name in revision.files:
        raise InputError(f"The HCL has no block for {address}, and none can be generated for it. Write one first.")
    kind, _, label = address.partition(".")
    stub = clean_files({**revision.files, name: f'resource "{kind}" "{label}" {{}}'})
    pins = work.tools.supply.resolve(stub, revision.providers, work.pins(revision, keeper.stored[1]), work.run.deadline)
    literal = json.dumps(found_id).replace("${", "$${").replace("%{", "%%{")
    block = f"import {{\n  to = {address}\n  id = {literal}\n}}\n"
    with session(work, revision, pins, keeper.stored, more_files={"cloud-pilot-import.tf": block.encode()}) as tofu:
        work.course.enter("generating HCL")
        options = ("-json", "-lock=false", f"-target={address}", f"-generate-config-out={_GENERATED}")
        ended = tofu.tofu("plan", *options, on_event=lambda _: None)
        if not (generated := tofu.read(_GENERATED).decode()) or work.course.stopped:
            raise tofu.failure(ended) or HclError([Problem(f"{address} is in the state already.")])
    lines = [line for line in generated.splitlines() if line.strip() and not _UNSET.fullmatch(line)]
    return _repaired(work, revision, pins, name, lines), pins


def _repaired(work: Assignment, revision: Revision, pins: Pins, name: str, lines: list[str]) -> str:
    """OpenTofu writes every attribute, also those that the provider refuses together."""
    for _ in range(_MOST_REPAIRS):
        text = "\n".join(lines) + "\n"
        with session(work, replace(revision, files={**revision.files, name: text}), pins) as tofu:
            ended = validated(tofu)
            error = tofu.failure(ended)
        if error is None:
            return text
        blamed = [each.line - 1 for each in ended.errors if each.file == name and "=" in lines[each.line - 1]]
        dropped = {at for at in blamed if _EMPTY.fullmatch(lines[at])} or set(blamed[-1:])
        if not dropped:
            break
        lines = [line for at, line in enumerate(lines) if at not in dropped]
    assert error
    raise InputError(
        f"No valid HCL could be generated, and nothing was imported. Write the block yourself, from this:\n"
        f"{work.secrets.text(text)}\n{error}"
    )


def _add_file(work: Assignment, name: str, text: str, pins: Pins) -> bool:
    context = work.context
    current = context.workspaces.find(work.workspace.name)
    assert current
    latest = context.workspaces.revision(current)
    draft = replace(latest, files={**latest.files, name: text})
    if not (saved := editing.save(context, current, draft, work.run, "write")):
        return False
    context.workspaces.note(saved.name, "pins", pins)
    work.workspace = saved
    return True
