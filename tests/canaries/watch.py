"""Plants secrets, collects everything that leaves the product or is stored, and searches the one in the other."""

import base64
import hashlib
import json
from collections import defaultdict

_PART = 16


def spellings(secret):
    """Every stretch of 19 characters holds one of the parts. URL and JSON escapes leave runs of letters as they are."""
    raw = secret.encode()
    for start in (*range(0, len(raw) - _PART, 4), max(len(raw) - _PART, 0)):
        part = raw[start : start + _PART]
        yield from (part, part.hex().encode())
        for offset in range(3 if len(part) > 12 else 0):
            yield from (form(b" " * offset + part)[4:-4] for form in (base64.b64encode, base64.urlsafe_b64encode))


def _bytes(content):
    if not isinstance(content, str | bytes):
        content = json.dumps(content, default=repr)
    return content if isinstance(content, bytes) else content.encode(errors="replace")


class Watch:
    def __init__(self):
        self.secrets, self.unproven, self.seen = {}, set(), defaultdict(list)

    def plant(self, name, value=None):
        """A new canary has characters that each encoding changes, and no form that a pattern would know."""
        digest = hashlib.sha256(name.encode()).hexdigest()
        self.secrets[name] = value or f"{digest[:20]}/+{digest[20:40]}"
        self.unproven.add(name)
        return self.secrets[name]

    def in_play(self, evidence, *names):
        """`evidence` is what the secret's rightful receiver got."""
        for name in names:
            assert any(part in _bytes(evidence) for part in spellings(self.secrets[name])), f"{name} was not used"
            self.unproven.discard(name)

    def worked(self, *names):
        """For a key that never travels: the test has just seen something succeed that needs it."""
        self.unproven.difference_update(names)

    def see(self, surface, content):
        self.seen[surface].append(_bytes(content))
        return content

    def see_files(self, folder, *but):
        for path in folder.rglob("*"):
            if path.is_file() and path.name not in but:
                self.see(f"stored {path.relative_to(folder)}", path.read_bytes())

    def watching(self, agent):
        """Has the agent's results and progress messages seen."""

        async def progress(*message):
            self.see("progress", message)

        async def call_tool(tool, arguments):
            reply = await real(tool, arguments, progress_callback=progress)
            self.see("results", reply.content[0].text)
            return reply

        real, agent.client.call_tool = agent.client.call_tool, call_tool
        return agent

    def leaks(self):
        found = {}
        for surface, pieces in self.seen.items():
            whole = b"\n".join(pieces)
            for name, secret in self.secrets.items():
                if places := [at for part in spellings(secret) if (at := whole.find(part)) >= 0]:
                    found[name, surface] = whole[max(min(places) - 200, 0) : min(places) + 60]
        return found

    def check(self):
        size = sum(len(piece) for pieces in self.seen.values() for piece in pieces)
        counts = {surface: len(pieces) for surface, pieces in self.seen.items() if not surface.startswith("stored")}
        print(f"{len(self.secrets)} canaries in {size} bytes: {counts}")
        assert not (leaks := self.leaks()), "\n".join(f"{where}: {text}" for where, text in leaks.items())
        assert not self.unproven
