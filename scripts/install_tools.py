"""Installs programs from conda-forge and npm: `install_tools.py python|tofu|tests FOLDER`.

`python` is Lambda's version, which builds the bundles. `tofu` is OpenTofu for the demo. `tests` is what
only the tests drive. Providers go into the folder `mirror`, as OpenTofu's filesystem mirrors have them.
"""

import asyncio
import os
import shutil
import subprocess
import sys
from pathlib import Path

from filelock import FileLock
from rattler import Client, Gateway, VirtualPackage, install, solve

TOFU_PACKAGES = ["opentofu=1.11.5", "terraform-provider-random=3.9.0"]
CONDA_PACKAGES = [
    *TOFU_PACKAGES,
    "consul=1.7.3",
    "docker-compose=5.5.1",
    "nodejs=24",
    "nss_wrapper=1.1.16",
    "openssh=10.5p1",
    "postgresql=18.6",
    "terraform-provider-aws=6.46.0",
    "terraform-provider-azurerm=4.74.0",
    "terraform-provider-google=7.33.0",
    "terraform-provider-http=3.6.0",
    "terraform-provider-null=3.3.0",
    "terraform-provider-time=0.14.0",
    "terraform-provider-archive=2.8.0",
    "vault=2.0.1",
]
_PROVIDER_HOST = "registry.opentofu.org"
NPM_PACKAGES = [
    "@cloud-copilot/iam-simulate@0.1.173",
    "@modelcontextprotocol/inspector@2.19.0",
    "oidc-provider@9.16.1",
]


async def install_conda(packages: list[str], prefix: Path) -> None:
    retrying = Client.default_client(max_retries=5)
    # make runs several of these at once, and they share one cache.
    with FileLock(prefix.parent / "installing.lock"):
        gateway = Gateway(client=retrying)
        records = await solve(["conda-forge"], packages, gateway=gateway, virtual_packages=VirtualPackage.detect())
        await install(records, target_prefix=prefix, client=retrying, show_progress=False)
    shutil.rmtree(prefix / "mirror", ignore_errors=True)
    for plugins in prefix.glob("plugins/*"):
        # OpenTofu refuses a symbolic link there.
        shutil.copytree(plugins, prefix / "mirror" / _PROVIDER_HOST, copy_function=os.link, dirs_exist_ok=True)


def install_python(folder: Path) -> None:
    asyncio.run(install_conda(["python=3.13"], folder / "python"))


def install_tofu(folder: Path) -> None:
    asyncio.run(install_conda(TOFU_PACKAGES, folder / "tofu"))


def install_test_tools(folder: Path) -> None:
    prefix = folder / "conda"
    asyncio.run(install_conda(CONDA_PACKAGES, prefix))
    env = {**os.environ, "PATH": f"{prefix / 'bin'}{os.pathsep}{os.environ['PATH']}"}
    options = ["--no-audit", "--no-fund", "--ignore-scripts", "--no-update-notifier", "--loglevel=error"]
    subprocess.run(["npm", "install", "--prefix", str(folder / "npm"), *options, *NPM_PACKAGES], env=env, check=True)


if __name__ == "__main__":
    installers = {"python": install_python, "tofu": install_tofu, "tests": install_test_tools}
    installers[sys.argv[1]](Path(sys.argv[2]).absolute())
    # py-rattler's threads can crash an interpreter that is shutting down, after the work is done.
    os._exit(0)
