"""Reads the keys and passwords that a person enters. No error repeats any of what was entered."""

import codecs
import re

import asyncssh

from cloud_pilot.errors import InputError
from cloud_pilot.hosts.model import Credential

MAX_BYTES = 16_384
_MAX_PASSWORD_LENGTH = 1024
_PUBLIC_KEY = re.compile(r"(?:^|\s)((?:ssh-(?:ed25519|ed448|rsa)|ecdsa-sha2-nistp\d{3}) +[A-Za-z0-9+/]+=*)(?=\s|$)")
_UNREADABLE = (asyncssh.KeyImportError, asyncssh.KeyEncryptionError, ValueError, OverflowError)


def text_of(data: bytes) -> str:
    """A file as an editor or PowerShell saves it."""
    if len(data) > MAX_BYTES:
        raise InputError("That is over 16 KB, which no key or password is. Check that it is the right file.")
    try:
        return data.decode("utf-16" if data.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)) else "utf-8-sig")
    except UnicodeDecodeError:
        raise InputError("That is not text. Check that it is the right file, and save it as UTF-8.") from None


def password(text: str) -> Credential:
    """Spaces are part of it, and a line ending after it is not."""
    text = text.rstrip("\r\n")
    if not 0 < len(text) <= _MAX_PASSWORD_LENGTH or re.search(r"[\r\n\0]", text) or "PRIVATE KEY-----" in text:
        raise InputError("A password is one line of 1 to 1,024 characters. Enter a private key as a key.")
    return Credential("password", text)


def private_key(text: str, passphrase: str = "") -> Credential:
    """Raises with the code `needs_passphrase` if that is missing or wrong. The passphrase is not kept."""
    tidied = "\n".join(line.strip() for line in text.lstrip("\ufeff").splitlines()).strip() + "\n"
    try:
        key = asyncssh.import_private_key(tidied.encode())
    except _UNREADABLE as error:
        if "passphrase" not in str(error).lower():
            raise InputError(
                "That is not a private key in OpenSSH or PEM format. Give the whole file, and not the one that ends in "
                ".pub. Export a PuTTY key as OpenSSH first."
            ) from None
        key = _unlocked(tidied, passphrase)
    if key.get_algorithm().startswith(("sk-", "ssh-dss")):
        raise InputError("A DSA key or one on a hardware token cannot be used. Make one with `ssh-keygen -t ed25519`.")
    return Credential("key", key.export_private_key("openssh").decode())


def _unlocked(text: str, passphrase: str) -> asyncssh.SSHKey:
    # A wrong passphrase can fail in any way, since it may decrypt a PEM key to noise.
    try:
        return asyncssh.import_private_key(text.encode(), passphrase or None)
    except _UNREADABLE:
        problem = "The passphrase does not open the key." if passphrase else "The key has a passphrase."
        raise InputError(f"{problem} Enter its passphrase.", code="needs_passphrase") from None


def public_half(credential: Credential) -> str:
    return asyncssh.import_private_key(credential.secret).export_public_key("openssh").decode()


def host_key(text: str) -> str:
    """`TYPE BASE64`, from a .pub file, or from a line of known_hosts or of ssh-keyscan."""
    lines = [line.strip() for line in text.lstrip("\ufeff").splitlines()]
    # A line that starts with @ has a revoked key, or that of a certificate authority.
    found = [key for line in lines if not line.startswith(("#", "@")) for key in _PUBLIC_KEY.findall(line)]
    try:
        (only,) = set(found)
        return " ".join(asyncssh.import_public_key(only).export_public_key("openssh").decode().split()[:2])
    except _UNREADABLE:
        raise InputError(
            "A host key is exactly one public key, such as the line in the host's /etc/ssh/ssh_host_ed25519_key.pub."
        ) from None
