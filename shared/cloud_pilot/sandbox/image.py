"""Boots QuickJS with the prelude once, and keeps its memory as the point from which every script starts."""

import json
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import wasmtime

from cloud_pilot.errors import UnavailableError
from cloud_pilot.sandbox import compiled, limits

INBOX_OFFSET = 16
INBOX_BYTES = 32 * limits.KB

_PRELUDE = ("values", "text", "url", "clone", "console", "clock", "timers", "random", "bridge")
_LOG_MARK = bytes(0xFF - 7 * i for i in range(32))

# Free heap in the image. A script that fits in it leaves an instance that can be wiped and used again.
_HEADROOM = 384 * limits.KB


@dataclass(frozen=True)
class Image:
    guest_code: bytes
    driver_code: bytes
    memory: bytes
    bridge: int
    """The handle of the prelude's bridge function."""
    mailbox: int
    """The address of the block that driver.wat describes."""
    log: int
    """The address of the console's text, which follows its counters."""


def instantiate_guest(store: wasmtime.Store, module: wasmtime.Module) -> Any:
    """The guest's exports. No import leads to Python: its hooks for calls and modules are native, and return zero."""
    with wasmtime.Linker(store.engine) as linker:
        linker.define_wasi()
        linker.define_unknown_imports_as_default_values(store, module)
        return linker.instantiate(store, module).exports(store)


def new_store(engine: wasmtime.Engine) -> wasmtime.Store:
    """A store whose guest has a clock, but no environment, files, standard streams or sockets."""
    store = wasmtime.Store(engine)
    store.set_wasi(wasmtime.WasiConfig())
    store.set_epoch_deadline(1)
    return store


def build_image(cache_dir: Path) -> Image:
    guest_code = compiled.guest_code(cache_dir)
    engine = compiled.new_engine()
    with new_store(engine) as store:
        guest = instantiate_guest(store, wasmtime.Module.deserialize(engine, guest_code))
        source = _prelude()
        mailbox = guest["qjs_alloc"](store, INBOX_OFFSET + INBOX_BYTES)
        address = guest["qjs_alloc"](store, len(source))
        guest["memory"].write(store, source, address)
        if guest["eval_code"](store, address, len(source), mailbox):
            raise UnavailableError("The script engine did not start. Reinstall cloud-pilot.")
        guest["qjs_free"](store, address, len(source))
        guest["qjs_free"](store, guest["qjs_alloc"](store, _HEADROOM), _HEADROOM)
        memory = bytes(guest["memory"].read(store))
    bridge = int.from_bytes(memory[mailbox : mailbox + 4], "little")
    return Image(guest_code, compiled.driver_code(cache_dir), memory, bridge, mailbox, memory.index(_LOG_MARK))


def _prelude() -> bytes:
    shared = {
        "depth": limits.MAX_DEPTH,
        "errorChars": limits.MAX_ERROR_CHARS,
        "logBytes": limits.MAX_LOG_BYTES,
        "logLines": limits.MAX_LOG_LINES,
    }
    folder = Path(__file__).with_name("prelude")
    files = "".join((folder / f"{name}.js").read_text(encoding="utf-8") for name in _PRELUDE)
    program = f'"use strict"; const LIMITS = {json.dumps(shared)};\n{files}\nbridge'
    # A strict eval has a scope of its own, and a file name in stack traces that differs from the script's.
    return f"(0, eval)({json.dumps(program)})".encode()
