import shutil
import subprocess
import sys

import pytest

from cloud_pilot.deadline import Deadline
from cloud_pilot.errors import UnavailableError
from cloud_pilot.sandbox import compiled
from cloud_pilot.sandbox.script import Sandbox

pytestmark = pytest.mark.slow

START = """
import resource, sys, threading, time
from pathlib import Path
from cloud_pilot.deadline import Deadline
from cloud_pilot.sandbox.script import Sandbox
sandbox = Sandbox(Path(sys.argv[1]), memory_bytes=2**26)
"""


def works(folder):
    return Sandbox(folder, memory_bytes=2**24).run("return 6 * 7", None, Deadline(120)).result == 42


@pytest.fixture
def cached(sandbox, engine_cache, tmp_path):
    """The largest file of a filled cache in `tmp_path`."""
    shutil.copytree(engine_cache, tmp_path, dirs_exist_ok=True)
    return max(tmp_path.rglob("*.cwasm"), key=lambda path: path.stat().st_size)


@pytest.fixture
def process(sandbox, engine_cache):
    def process(program):
        done = subprocess.run([sys.executable, "-c", START + program, engine_cache], capture_output=True, text=True)
        assert (done.returncode, done.stderr) == (0, "")
        return done.stdout

    return process


def test_the_cache_is_private_and_is_used_again(cached, tmp_path):
    before = cached.stat()
    assert works(tmp_path)
    assert (cached.stat().st_ino, before.st_mode & 0o777) == (before.st_ino, 0o600)


def test_a_damaged_cache_is_replaced(cached, tmp_path):
    data = cached.read_bytes()
    damaged = data[:100_000] + bytes(100_000) + data[200_000:]
    cached.write_bytes(damaged)
    assert works(tmp_path)
    assert cached.read_bytes() != damaged


def test_scripts_run_where_no_cache_can_be_written_and_the_compiler_runs_in_another_process(tmp_path, monkeypatch):
    monkeypatch.setattr("wasmtime.Module.__init__", None)
    (tmp_path / "file").touch()
    assert works(tmp_path / "file")


def test_the_engine_is_not_loaded_until_it_is_needed(process):
    assert process("print('wasmtime' in sys.modules)") == "False\n"


def test_the_console_does_not_reach_the_standard_streams(process):
    assert process("sandbox.run('console.log(1); console.error(2)', None, Deadline(60))") == ""


def test_the_process_exits_cleanly_while_a_script_is_busy(process):
    process("""
sandbox.run("", None, Deadline(60))
threading.Thread(target=sandbox.run, args=("for (;;);", None, Deadline(600)), daemon=True).start()
time.sleep(0.1)
""")


@pytest.mark.skipif(sys.platform != "linux", reason="reads /proc")
def test_memory_stays_flat_and_no_thread_stays_behind(process):
    growth, threads = process("""
def resident_after(runs):
    for n in range(runs):
        code = ["new Uint8Array(2e6).fill(1)", "new Uint8Array(1e9)", "throw 1"][n % 3] if n % 10 == 0 else "return 1"
        sandbox.run(code, None, Deadline(60))
    return int(Path("/proc/self/statm").read_text().split()[1]) * resource.getpagesize()

before = resident_after(200)
growth = resident_after(2000) - before
for thread in threading.enumerate()[1:]:
    thread.join(30)
print(growth, threading.active_count())
""").split()
    assert int(growth) < 10 * 2**20
    assert threads == "1"


def test_the_compiler_imports_as_the_server_does_and_its_failure_gives_the_cause(tmp_path, monkeypatch):
    (tmp_path / "wasmtime.py").write_text("raise ImportError('no room for the library')")
    monkeypatch.syspath_prepend(tmp_path)
    with pytest.raises(UnavailableError, match="no room for the library"):
        compiled.driver_code(tmp_path)
