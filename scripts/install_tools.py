"""Installs what the tests drive: Node.js from conda-forge, then the MCP Inspector and an OIDC provider."""

import asyncio
import os
import subprocess
import sys
from pathlib import Path

from rattler import VirtualPackage, install, solve

CONDA_PACKAGES = ["nodejs=24"]
NPM_PACKAGES = ["@modelcontextprotocol/inspector@2.19.0", "oidc-provider@9.16.1"]


async def install_conda(prefix: Path) -> None:
    records = await solve(["conda-forge"], CONDA_PACKAGES, virtual_packages=VirtualPackage.detect())
    await install(records, target_prefix=prefix, show_progress=False)


def main(folder: Path) -> None:
    prefix = folder / "conda"
    asyncio.run(install_conda(prefix))
    env = {**os.environ, "PATH": f"{prefix / 'bin'}{os.pathsep}{os.environ['PATH']}"}
    options = ["--no-audit", "--no-fund", "--ignore-scripts", "--no-update-notifier", "--loglevel=error"]
    subprocess.run(["npm", "install", "--prefix", str(folder / "npm"), *options, *NPM_PACKAGES], env=env, check=True)


if __name__ == "__main__":
    main(Path(sys.argv[1]).absolute())
    # py-rattler's threads can crash an interpreter that is shutting down, after the work is done.
    os._exit(0)
