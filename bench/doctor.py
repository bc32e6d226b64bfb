"""`cloud-pilot doctor` as a whole process, on repositories of 100,000 files."""

import json
import os
import subprocess
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

from bench.rig import Figure, Rig, medians
from tests.harness.processes import CLOUD_PILOT

_FILES = 100_000
_SHAPES: dict[str, Callable[[int], str]] = {
    "one folder": lambda n: f"data/file{n}.json",
    "wide": lambda n: f"packages/p{n // 1000}/m{n // 40}/file{n}.ts",
    "deep": lambda n: f"src/{'/'.join(f'{n // 4:015b}')}/file{n}.java",
    "all Terraform": lambda n: f"stacks/s{n // 1000}/m{n // 40}/file{n}.tf",
}
_RESOURCES = 'resource "aws_s3_bucket" "logs" {\n  bucket = "logs"\n}\n' * 40
_MARKERS = {"infra/prod/main.tf": 'provider "google" {}', "services/api/deploy/Chart.yaml": "name: api"}


def doctor(rig: Rig) -> Iterator[Figure]:
    for shape, path_of in _SHAPES.items():
        with TemporaryDirectory() as folder:
            _fill(Path(folder), path_of)
            command = [CLOUD_PILOT, "doctor", "--project-dir", folder, "--json"]
            run = partial(subprocess.run, command, env=rig.env(), check=True, capture_output=True)
            report = json.loads(run().stdout)
            marked = {server["id"] for server in report["servers"] if server["markers"]}
            assert marked >= {"gcp", "kubernetes"}, marked
            detail = "reached a limit, and said so" if "warnings" in report else "saw every file"
            yield Figure(f"doctor, 100,000 files, {shape}", medians(7, ours=run)["ours"], "ms", detail, at_most=500)


def _fill(root: Path, path_of: Callable[[int], str]) -> None:
    paths = [root / path_of(n) for n in range(_FILES)]
    for folder in {path.parent for path in (*paths, *map(root.joinpath, _MARKERS))}:
        folder.mkdir(parents=True, exist_ok=True)
    # Links are made several times faster than files, and a listing cannot tell them apart.
    for n, path in enumerate(paths):
        if n % 1000:
            os.link(paths[n - n % 1000], path)
        else:
            path.write_text(_RESOURCES)
    for name, text in _MARKERS.items():
        (root / name).write_text(text)
