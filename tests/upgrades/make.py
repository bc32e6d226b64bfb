"""Makes a sample with the code of a commit: `python -m tests.upgrades.make NAME COMMIT`. It needs Linux."""

import base64
import getpass
import io
import json
import os
import re
import shutil
import socket
import sqlite3
import subprocess
import sys
import tempfile
import zipfile
import zlib
from contextlib import closing
from itertools import pairwise
from pathlib import Path

from cloud_pilot.changes.cipher import Cipher
from cloud_pilot.store.stores import Stores
from tests.harness.processes import ROOT
from tests.upgrades.sample import SAMPLES, restore

# Paths get stored, so the story has a /srv of its own, which nothing else on the machine sees.
_IN_SRV = 'mount -t tmpfs none /srv && mkdir /srv/cache && mount --bind "$0" /srv/cache && cd /srv && exec "$@"'


def make(name, commit):
    (cache := ROOT / ".tools/samples" / name).mkdir(parents=True, exist_ok=True)
    if (SAMPLES / name).exists():
        sys.exit(f"The sample {name} exists. A release's sample is never made again: choose another name.")
    with tempfile.TemporaryDirectory() as scratch:
        code = subprocess.check_output(["git", "archive", commit, "shared", "mcp_edge"], cwd=ROOT)
        subprocess.run(["tar", "-x", "-C", scratch], input=code, check=True)
        env = {**os.environ, "PYTHONPATH": f"{scratch}/shared:{scratch}:{ROOT}"}
        python, draft = [sys.executable, "-P", "-m"], Path(scratch, "sample")
        if not (cache / "aws.catalog").exists():
            subprocess.run([*python, "cloud_pilot.catalog.build", "aws", cache], env=env, check=True)
        apart = ["unshare", "--map-root-user", "--mount", "sh", "-c", _IN_SRV, cache]
        subprocess.run([*apart, *python, "tests.upgrades.story", draft], env=env, check=True)
        names = {
            str(ROOT),
            sys.prefix,
            tempfile.gettempdir(),
            str(Path.home()),
            socket.gethostname(),
            getpass.getuser(),
        }
        own = re.compile(
            rb".{0,40}(?<![\w+])(?:%s)(?![\w+]).{0,40}" % b"|".join(re.escape(each.encode()) for each in names)
        )
        if found := {each for text in _in_the_clear(draft, Path(scratch, "home")) for each in own.findall(text)}:
            sys.exit(f"The sample names this machine or its user, and was not kept: {found}")
        shutil.copytree(draft, SAMPLES / name)


def _in_the_clear(folder, home):
    """All that a sample holds, decrypted and unpacked."""
    facts = restore(folder, home)
    cipher = Cipher(Stores(None, None, (home / "store.key").read_bytes().strip))
    yield from (path.read_bytes() for path in folder.rglob("*") if path.is_file())
    yield from (zlib.decompress(path.read_bytes()) for path in home.glob("blobs/tofu/modules/*"))
    revisions = home.glob("blobs/tofu/workspaces/*/*")
    sealed = [(path.relative_to(home / "blobs").as_posix(), path.read_text()) for path in revisions]
    with closing(sqlite3.connect(home / "records.sqlite")) as db:
        for group, key, text in db.execute("SELECT grp, key, value FROM records"):
            if "sealed" in (value := json.loads(text)):
                place = group if group.startswith("signin/") else f"{group.removeprefix('workspace/')}/{key}"
                sealed.append((place, value["sealed"]))
            elif "offsets" in value:
                pages, at = (home / "blobs" / value["blob"]).read_text(), value["offsets"]
                sealed += [(facts["large"], pages[start:end]) for start, end in pairwise(at)]
    for place, text in sealed:
        yield json.dumps(value := cipher.open(place, text)).encode()
        for packed in value["files"].values() if place.endswith("/note/saved") else ():
            with zipfile.ZipFile(io.BytesIO(base64.b64decode(packed))) as plan:
                yield from map(plan.read, plan.namelist())


if __name__ == "__main__":
    make(*sys.argv[1:])
