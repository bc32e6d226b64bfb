"""Types a page's commands into a shell on a terminal, as its reader would."""

import os
import pty
import re
import signal
import subprocess
from contextlib import suppress

from tests.harness.pages import commands

# Lines that need a real cloud, Docker or a package index, or that are targets of make with tests of their own.
ELSEWHERE = re.compile(
    r"make |pipx? |aws |az |docker |tofu |vault |python -m scripts|\.venv/|\.tools/|export |cat /etc/ssh|echo |printf "
    r"|(APP|IMAGE|CLOUD_PILOT_TOKEN)="
)
_ANSWERS = {b"[y/N]": b"y\n", b"[K/p] ": b"k\n", b"Private key file: ": b"key\n", b"Ctrl-C to stop.": b"\x04"}


def runnable(page):
    return [line for line in commands(page) if not ELSEWHERE.match(line)]


def type_in(line):
    """Gives the exit code and the screen. A server is stopped once it listens."""
    ours, theirs = pty.openpty()
    streams = {"stdin": theirs, "stdout": theirs, "stderr": theirs}
    with subprocess.Popen(["bash", "-c", line], start_new_session=True, **streams) as child:
        os.close(theirs)
        screen, seen = b"", 0
        try:
            # An OSError is how Linux says that the other end has closed.
            with suppress(OSError):
                while chunk := os.read(ours, 65536):
                    screen += chunk
                    for prompt, answer in _ANSWERS.items():
                        if prompt in screen[seen:]:
                            seen = len(screen)
                            os.write(ours, answer)
                    if "serve --http" in line and b"Serving MCP" in screen:
                        os.killpg(child.pid, signal.SIGTERM)
                        return 0, screen.decode()
            child.wait(30)
        finally:
            child.kill()
            os.close(ours)
    return child.returncode, screen.decode()


def follow(page, *, using=None, exits=None, only=""):
    """`using` replaces the page's made-up values, and `exits` gives the code of lines that hold a word. Gives the screens."""
    screens, faults = [], []
    for written in runnable(page):
        if not re.search(only, written):
            continue
        line = written
        for made_up, real in (using or {}).items():
            if made_up in line:
                line = line.replace(made_up, real() if callable(real) else str(real))
        code, screen = type_in(line)
        screens.append(screen)
        if code != next((code for word, code in (exits or {}).items() if word in written), 0) or "Traceback" in screen:
            faults.append(f"{page}: {line} -> {code}\n{screen[-1500:]}")
    assert screens
    assert not faults, "\n".join(faults)
    return "".join(screens)
