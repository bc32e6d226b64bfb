"""Takes the password that a host is reached with out of what its files and logs hold."""

from collections.abc import Callable

from cloud_pilot.providers.ssh.target import Target

# Replacing anything shorter would garble the text, and so give the password away.
_SHORTEST = 6


def password_hider(target: Target, mask: str) -> Callable[[str], str]:
    """A private key needs none, since its form gives it away."""
    if not target.host.credential or target.host.credential.kind != "password":
        return str
    password = target.read_credential(target.host).secret
    return str if len(password) < _SHORTEST else lambda text: text.replace(password, mask)
