"""cloud-pilot console"""

import signal
import sys
import webbrowser
from argparse import Namespace
from contextlib import closing, suppress
from functools import partial

from cloud_pilot.changes.console_address import change_path
from cloud_pilot.changes.ledger import Ledger
from cloud_pilot.pilot import Pilot
from mcp_edge.cli.approval import principal_of, require_person
from mcp_edge.cli.choosing import named
from mcp_edge.cli.settings import settings_of
from mcp_edge.cli.terminal import say
from mcp_edge.console.local import LINK_SECONDS, LocalDoor
from mcp_edge.console.loopback import serving_console
from mcp_edge.signals import endings


def console(options: Namespace) -> int:
    require_person("open the console")
    # So that a change which runs here is finished, and servers stop giving out this address.
    for ending in endings():
        signal.signal(ending, signal.default_int_handler)
    with closing(Pilot(settings_of(options))) as pilot:
        ledger = pilot.parts.ledger
        path = change_path(named(ledger, options.id).id) if options.id else first_page(ledger)
        with serving_console(pilot, options.port, partial(principal_of, pilot)) as door, suppress(KeyboardInterrupt):
            while True:
                link = door.link(path)
                say(f"{invitation(door, link)}\nPress Enter for another link, or Ctrl-C to stop.", aside=True)
                if not options.no_browser:
                    webbrowser.open(link)
                if not sys.stdin.readline():
                    break
                path = first_page(ledger)
    return 0


def first_page(ledger: Ledger) -> str:
    waiting = ledger.listing.awaiting(lambda scope: True)
    return change_path(waiting[0].id) if len(waiting) == 1 else "/console"


def invitation(door: LocalDoor, link: str) -> str:
    return (
        f"This link opens the console once, within {LINK_SECONDS // 60} minutes. Keep it from agents.\n\n  {link}\n\n"
        f"If a page asks for the console's code, it is {door.code}."
    )
