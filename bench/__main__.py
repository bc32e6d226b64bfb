"""`make bench`, or `make bench ONLY="one_read search"`. Exits with 1 if a target is missed."""

import sys

from bench import calls, changes, clouds, console, doctor, hcp, hosts, searching, serverless, tofu
from bench.large import accounts, endurance, history, lists, stacks, writes
from bench.rig import rig

MEASURES = [
    clouds.build,
    calls.one_read,
    calls.read_rate,
    clouds.rest_read,
    calls.large_read,
    calls.fan_out,
    calls.start,
    changes.one_write,
    changes.large_change,
    hosts.host_reads,
    searching.search,
    searching.search_quality,
    doctor.doctor,
    console.pages,
    console.cold_start,
    serverless.bundles,
    serverless.deployed,
    tofu.stack,
    tofu.drift_sweep,
    hcp.workspace_overview,
    accounts.wide_fan_out,
    accounts.many_accounts,
    lists.long_list,
    endurance.endurance,
    writes.many_writes,
    history.long_ledger,
    history.long_audit_log,
    history.many_hosts,
    history.hcp_paging,
    stacks.large_stack,
]


def main(only: list[str]) -> int:
    names = [measure.__name__ for measure in MEASURES]
    if unknown := set(only) - set(names):
        sys.exit(f"There is no measure {', '.join(unknown)}. Choose from: {' '.join(names)}")
    missed = False
    with rig() as running:
        for measure in MEASURES:
            if only and measure.__name__ not in only and measure is not clouds.build:
                continue
            for figure in measure(running):
                target = (
                    f"<= {figure.at_most}" if figure.at_most else f">= {figure.at_least}" if figure.at_least else ""
                )
                verdict = "MISSED" if figure.missed else "met" if target else ""
                print(
                    f"{figure.name:45}{figure.value:9.2f} {figure.unit:10}{target:9}{verdict:8}{figure.detail}",
                    flush=True,
                )
                missed |= figure.missed
    return int(missed)


sys.exit(main(sys.argv[1:]))
