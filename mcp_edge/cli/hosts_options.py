"""The options of cloud-pilot hosts. None takes a secret, since arguments show in a shell's history and in ps."""

from argparse import ArgumentParser, BooleanOptionalAction
from collections.abc import Callable
from typing import Any

_LISTS = (
    ("service", "services", "UNIT", "a systemd unit that may be restarted, and whose journal may be read"),
    ("log-root", "log_roots", "FOLDER", "a folder whose logs may be read"),
    ("allow-path", "allowed_paths", "PATH", "a file or folder that may be read and written"),
)
_SWITCHES = (
    ("docker", "let agents list containers and read their logs"),
    ("sudo", "restart services with sudo, which must ask for no password"),
    ("auto-approve-reads", "run reads at once; writes always wait for approval"),
)


def add_hosts(commands: Any, command: Callable[..., ArgumentParser]) -> None:
    actions = commands.add_parser("hosts", help="keep the catalog of Linux hosts, as the operator").add_subparsers(
        metavar="ACTION", required=True
    )

    def action(name: str, text: str) -> ArgumentParser:
        added = command(name, f"cli.hosts:{name}", text, actions)
        added.add_argument("alias", metavar="ALIAS")
        return added

    add = action("add", "add a host; on a terminal it asks for what is missing")
    add.add_argument("target", metavar="[USER@]ADDRESS")
    edit = action("edit", "change a host; a list that is given replaces the old one, and '' empties it")
    edit.add_argument("--address")
    for parser in (add, edit):
        _fields(parser)
        _host_key(parser)
        _credential(parser)
    _host_key(action("pin", "pin the host's key; on a terminal it shows the one that is offered"))
    credential = action("credential", "enter or replace the key or password")
    _credential(credential).add_argument("--forget", action="store_true", help="delete the stored one")
    command("list", "cli.hosts:list_hosts", "list the hosts", actions)
    action("show", "show a host, without its key or password")
    action("test", "log in to a host; exits with 1 if that fails")
    action("remove", "remove a host, and delete its key or password")


def _fields(parser: ArgumentParser) -> None:
    parser.add_argument("--user")
    parser.add_argument("--port", type=int, help="default: 22")
    parser.add_argument("--description", metavar="TEXT", help="agents read this")
    for option, name, value, text in _LISTS:
        parser.add_argument(f"--{option}", dest=name, metavar=value, action="append", help=f"{text} (repeatable)")
    for option, text in _SWITCHES:
        parser.add_argument(f"--{option}", action=BooleanOptionalAction, help=text)


def _host_key(parser: ArgumentParser) -> None:
    group = parser.add_mutually_exclusive_group()
    group.add_argument("--fingerprint", metavar="SHA256:...", help="pin the key that the host offers, if it is this")
    group.add_argument("--host-key", metavar="KEY", help="pin this public key, or @FILE")


def _credential(parser: ArgumentParser) -> Any:
    parser.add_argument("--passphrase-file", metavar="FILE", help="the key's passphrase, or - for standard input")
    group = parser.add_mutually_exclusive_group()
    group.add_argument("--key-file", metavar="FILE", help="a private key, or - for standard input")
    group.add_argument("--password-file", metavar="FILE", help="a password, or - for standard input")
    return group
