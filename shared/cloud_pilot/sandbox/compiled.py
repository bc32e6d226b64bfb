"""Compiles the WebAssembly modules, and keeps the machine code between processes."""

import hashlib
import logging
import os
import subprocess
import sys
import tempfile
from importlib.metadata import version
from pathlib import Path

import wasmtime

from cloud_pilot.errors import UnavailableError
from cloud_pilot.installed import package_folder
from cloud_pilot.sandbox.limits import MB

logger = logging.getLogger(__name__)

SETTINGS = {
    "epoch_interruption": True,
    # The guest runs on the calling thread's stack, and the smallest that glibc gives a thread is twice this.
    "max_wasm_stack": 1 * MB,
    # `Machine` keeps the address of the memory.
    "memory_may_move": False,
}

# Where `memory.grow` fails, the guest's allocator returns null. QuickJS then throws an error that a script can catch,
# and drops the promise jobs that it has no room for, so the script would go on with part of its work missing.
# The patch makes that branch divide by zero, a trap that the engine does not otherwise raise.
_IF_GROW_FAILS = bytes.fromhex("4000 2200 417f 47 0d00")  # memory.grow; leave the block unless it gave -1
_GROW = _IF_GROW_FAILS + bytes.fromhex("4100 4130 360298e1c78000")  # errno = ENOMEM
_GROW_OR_TRAP = _IF_GROW_FAILS + bytes.fromhex("4100 4100 6e 1a 0101010101")  # 0 / 0; drop; nop to the same length
OUT_OF_MEMORY = wasmtime.TrapCode.INTEGER_DIVISION_BY_ZERO

_DIGEST_BYTES = hashlib.sha256().digest_size


def new_engine() -> wasmtime.Engine:
    return wasmtime.Engine(_config())


def guest_code(cache_dir: Path) -> bytes:
    """QuickJS, ready for `Module.deserialize`."""
    return _machine_code(_guest_source(), cache_dir)


def driver_code(cache_dir: Path) -> bytes:
    return _machine_code(_driver_source(), cache_dir)


def precompile(cache_dir: Path, machine: str, processor: str) -> None:
    """Fills a cache for other computers, with code that needs no instructions beyond those of `processor`.

    `machine` is a target triple with this host's system and architecture: wasmtime's wheels compile for no other.
    """
    config = _config()
    config.target = machine
    config.cranelift_flag_enable(processor)
    engine = wasmtime.Engine(config)
    for source in (_guest_source(), _driver_source()):
        _write(_path(source, cache_dir), bytes(wasmtime.Module(engine, source).serialize()))


def _config() -> wasmtime.Config:
    config = wasmtime.Config()
    for name, value in SETTINGS.items():
        setattr(config, name, value)
    return config


def _guest_source() -> bytes:
    wasm = (package_folder("quickjs_rs") / "_guest.wasm").read_bytes()
    if wasm.count(_GROW) != 1:
        raise UnavailableError("The installed quickjs-rs is not the pinned version. Reinstall cloud-pilot.")
    return wasm.replace(_GROW, _GROW_OR_TRAP)


def _driver_source() -> bytes:
    return Path(__file__).with_name("driver.wat").read_bytes()


def _path(source: bytes, cache_dir: Path) -> Path:
    key = hashlib.sha256(f"{version('wasmtime')} {SETTINGS}".encode() + source).hexdigest()[:32]
    return cache_dir / "sandbox" / f"{key}.cwasm"


def _machine_code(source: bytes, cache_dir: Path) -> bytes:
    path = _path(source, cache_dir)
    code = _read(path)
    if code is None:
        code = _compile(source)
        try:
            _write(path, code)
        except OSError as error:
            logger.warning("The script engine is compiled at every start, as its cache cannot be written: %s", error)
    return code


def _compile(source: bytes) -> bytes:
    """In a child: the compiler leaves 40 MB behind, which a server would hold until it ends."""
    # It gets this process's import path, in its order: a function's host sets one that a child does not inherit.
    # -P keeps the working directory, which may be anyone's repository, off it.
    paths = os.pathsep.join(filter(None, sys.path))
    command, env = [sys.executable, "-P", "-m", __name__], {**os.environ, "PYTHONPATH": paths}
    try:
        return subprocess.run(command, input=source, env=env, capture_output=True, check=True).stdout
    except OSError as error:
        cause = str(error)
    except subprocess.CalledProcessError as error:
        cause = error.stderr.decode(errors="replace").strip().rpartition("\n")[2] or f"status {error.returncode}"
    raise UnavailableError(f"The script engine was not compiled ({cause}). Check the free memory and the installation.")


def _read(path: Path) -> bytes | None:
    """Wasmtime runs what it is given, so the digest has to catch damage. It catches code for another CPU itself."""
    try:
        stored = path.read_bytes()
        digest, code = stored[:_DIGEST_BYTES], stored[_DIGEST_BYTES:]
        if hashlib.sha256(code).digest() != digest:
            return None
        wasmtime.Module.deserialize(new_engine(), code)
    except (OSError, wasmtime.WasmtimeError):
        return None
    return code


def _write(path: Path, code: bytes) -> None:
    path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(dir=path.parent) as folder:
        draft = Path(folder, path.name)
        draft.touch(mode=0o600)
        draft.write_bytes(hashlib.sha256(code).digest() + code)
        draft.replace(path)


if __name__ == "__main__":
    sys.stdout.buffer.write(wasmtime.Module(new_engine(), sys.stdin.buffer.read()).serialize())
