"""Starts the real programs that tests and benchmarks talk to, on loopback only."""

import os
import socket
import subprocess
import sys
import time
from contextlib import contextmanager
from pathlib import Path

from cloud_pilot.config.load import OVERRIDES

ROOT = Path(__file__).parents[2]
BIN = Path(sys.executable).parent
CLOUD_PILOT = str(BIN / "cloud-pilot")

_SETTINGS = (
    *("CLOUD_PILOT_", "MCP_API_KEY", "IDENTITY_", "VAULT_"),
    *("AWS_", "AZURE_", "GOOGLE_", "GCP_", "GCE_", "CLOUDSDK_", "ALIBABA_CLOUD_", "HUAWEICLOUD_", "HW_"),
)
OFFLINE = {
    "AWS_ACCESS_KEY_ID": "testing",
    "AWS_SECRET_ACCESS_KEY": "dummy-secret-key-for-tests-0123456789",
    "AWS_CONFIG_FILE": os.devnull,
    "AWS_SHARED_CREDENTIALS_FILE": os.devnull,
    "AWS_EC2_METADATA_DISABLED": "true",
    # A call that is given no endpoint goes to a closed local port, never to AWS.
    "AWS_ENDPOINT_URL": "http://127.0.0.1:1",
    "ALIBABA_CLOUD_ECS_METADATA_DISABLED": "true",
    "AZURE_CONFIG_DIR": os.devnull,
    "CLOUDSDK_CONFIG": os.devnull,
    "NO_GCE_CHECK": "true",
    "MOTO_EC2_LOAD_DEFAULT_AMIS": "false",
    "CLOUD_PILOT_SPECS_OFFLINE": "true",
    "DO_NOT_TRACK": "1",
}


def isolate_environment():
    """Replaces whatever credentials, proxies and settings this process has with dummies."""
    for name in list(os.environ):
        ours = name.startswith(_SETTINGS) or name in OVERRIDES
        if ours or name.lower().endswith("_proxy"):
            del os.environ[name]
    os.environ.update(OFFLINE)


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as probe:
        return probe.getsockname()[1]


@contextmanager
def listening(command, port, **options):
    """Runs a server until the block ends, and yields its process once its port is open."""
    with subprocess.Popen(command, stdin=subprocess.DEVNULL, **options) as process:
        try:
            wait_for_port(port, process)
            yield process
        finally:
            process.terminate()
            try:
                process.wait(30)
            except subprocess.TimeoutExpired:
                process.kill()


def wait_for_port(port, process):
    give_up = time.monotonic() + 90
    while True:
        try:
            socket.create_connection(("127.0.0.1", port)).close()
            return
        except ConnectionRefusedError:
            assert process.poll() is None, f"{process.args} exited with {process.returncode}"
            assert time.monotonic() < give_up, f"{process.args} did not open port {port}"
            time.sleep(0.02)


@contextmanager
def moto_server(**env):
    port = free_port()
    command = [sys.executable, "-P", Path(__file__).with_name("quick_moto.py"), "-H", "127.0.0.1", "-p", str(port)]
    with listening(command, port, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL, env={**os.environ, **env}):
        yield f"http://127.0.0.1:{port}"


def eventually(check, seconds=30):
    """The first true value of `check()`."""
    give_up = time.monotonic() + seconds
    while not (value := check()):
        assert time.monotonic() < give_up, "the condition never held"
        time.sleep(0.03)
    return value
