"""Asks the person at the terminal: for a yes, and for a host's key and credential that the options do not give."""

import json
import sys
from argparse import Namespace
from collections.abc import Callable
from getpass import getpass
from pathlib import Path
from typing import Any

from cloud_pilot.errors import InputError, RefusedError
from cloud_pilot.hosts import entered
from cloud_pilot.hosts.model import FINGERPRINT_COMMAND, Credential, Host, fingerprint_of
from mcp_edge.cli.terminal import has_person, say


def confirm_change(facts: dict[str, Any]) -> None:
    """A terminal alone proves nothing, since some agents run their commands on one."""
    sides = [facts[side] for side in ("before", "after") if side in facts]
    lines = [f"  {key}: {' -> '.join(json.dumps(side[key], ensure_ascii=False) for side in sides)}" for key in sides[0]]
    say("\n".join([f"{facts['operation']} {facts['account']}", *lines]), aside=True)
    _require_yes("Do this?", "The change")


def host_key_of(options: Namespace, host: Host, offered: Callable[[Host], str], *, ask: bool) -> str:
    """Empty if the options give none, and nobody is asked."""
    if given := options.host_key:
        return entered.host_key(_read(given[1:], "--host-key") if given.startswith("@") else given)
    if not (options.fingerprint or ask):
        return ""
    key = offered(host)
    fingerprint = fingerprint_of(key)
    if options.fingerprint:
        if options.fingerprint.strip().rstrip("=").removeprefix("SHA256:") != fingerprint.removeprefix("SHA256:"):
            raise RefusedError(
                f"{host.address} offers the {key.split()[0]} key {fingerprint}, and not the one that you gave. Nothing "
                "was saved. Check the address, and that your fingerprint is of the host's key of that type.",
                code="host_key_mismatch",
            )
    elif key != host.host_key:
        _confirm(host, key)
    return key


def credential_of(options: Namespace, *, ask: bool) -> Credential | None:
    if options.passphrase_file and not options.key_file:
        raise InputError("--passphrase-file needs --key-file.")
    if options.key_file == options.passphrase_file == "-":
        raise InputError("Only one of the key and its passphrase can come from standard input. Put one in a file.")
    if options.password_file:
        return entered.password(_line(options.password_file, "--password-file", "Password: "))
    if options.key_file:
        return _key(_read(options.key_file, "--key-file"), options.passphrase_file)
    if not ask:
        return None
    # Asked first, so that nobody types a password where it is echoed.
    if _answer("Log in with a key or a password? [K/p] ").lower().startswith("p"):
        return entered.password(_hidden("Password: "))
    return _key(_read(_answer("Private key file: "), "your answer"), None)


def _confirm(host: Host, key: str) -> None:
    lines = [f"{host.address} port {host.port} offers this {key.split()[0]} key:", f"  {fingerprint_of(key)}"]
    if host.host_key:
        lines += [f"It is NOT the pinned key, {host.fingerprint}.", "If you pin it, the stored credential is deleted."]
    lines += ["Compare it with what this prints on the host itself:", f"  {FINGERPRINT_COMMAND}"]
    say("\n".join(lines), aside=True)
    _require_yes("Is it among them?", "The key")


def _require_yes(question: str, subject: str) -> None:
    if _answer(f"{question} [y/N] ").lower() not in ("y", "yes"):
        raise RefusedError(f"{subject} was not confirmed, and nothing was saved.", code="not_confirmed")


def _key(text: str, passphrase_file: str | None) -> Credential:
    if passphrase_file:
        return entered.private_key(text, _line(passphrase_file, "--passphrase-file", "Passphrase: "))
    try:
        return entered.private_key(text)
    except InputError as error:
        if error.code != "needs_passphrase":
            raise
        if not has_person():
            raise InputError("The key has a passphrase. Give --passphrase-file.", code=error.code) from None
    return entered.private_key(text, _hidden("Passphrase: "))


def _line(name: str, option: str, prompt: str) -> str:
    is_typed = name == "-" and sys.stdin and sys.stdin.isatty()
    return _hidden(prompt) if is_typed else _read(name, option).rstrip("\r\n")


def _read(name: str, option: str) -> str:
    if name == "-":
        return entered.text_of(sys.stdin.buffer.read(entered.MAX_BYTES + 1) if sys.stdin else b"")
    try:
        with Path(name).expanduser().open("rb") as file:
            return entered.text_of(file.read(entered.MAX_BYTES + 1))
    except (OSError, RuntimeError) as error:
        # Not its name, which may be a secret that was given in place of a file.
        cause = getattr(error, "strerror", "No such home folder")
        raise InputError(f"The file that {option} names cannot be read: {cause}. Give a file's path.") from None


def _answer(question: str) -> str:
    print(question, end="", file=sys.stderr, flush=True)
    return sys.stdin.readline().strip()


def _hidden(prompt: str) -> str:
    try:
        return getpass(prompt)
    except EOFError:
        return ""
