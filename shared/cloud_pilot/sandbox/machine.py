"""One WebAssembly instance of QuickJS, which runs one script at a time."""

import ctypes
import struct
from typing import Any

import wasmtime

from cloud_pilot.sandbox import compiled, faults
from cloud_pilot.sandbox.image import INBOX_BYTES, INBOX_OFFSET, Image, instantiate_guest, new_store
from cloud_pilot.sandbox.limits import MAX_LOG_BYTES, MAX_LOG_LINES, MAX_MESSAGE_BYTES

_PAGE = 65536
_LOG_COUNTERS = struct.Struct("<III")


class Machine:
    """Has an engine of its own: an engine's epoch is the only way to stop a busy guest, and stops all its guests."""

    def __init__(self, image: Image, memory_bytes: int) -> None:
        self._image = image
        self._memory_bytes = memory_bytes
        self._engine = compiled.new_engine()
        self._guest = wasmtime.Module.deserialize(self._engine, image.guest_code)
        self._driver = wasmtime.Module.deserialize(self._engine, image.driver_code)
        self._instantiate()

    def _instantiate(self) -> None:
        image = self._image
        store = self._store = new_store(self._engine)
        store.set_limits(memory_size=len(image.memory) + self._memory_bytes)
        guest = instantiate_guest(store, self._guest)
        constant = wasmtime.GlobalType(wasmtime.ValType.i32(), False)
        offered = {
            **guest,
            "bridge": wasmtime.Global(store, constant, image.bridge),
            "mailbox": wasmtime.Global(store, constant, image.mailbox),
        }
        imports = [offered[wanted.name] for wanted in self._driver.imports]
        driver: Any = wasmtime.Instance(store, self._driver, imports).exports(store)
        self._allocate, self._start, self._resume = guest["qjs_alloc"], driver["start"], driver["resume"]
        self._memory: wasmtime.Memory = guest["memory"]
        self._memory.grow(store, len(image.memory) // _PAGE - self._memory.size(store))
        self._base = ctypes.addressof(self._memory.data_ptr(store).contents)
        self._envelope = (ctypes.c_uint32 * 2).from_address(self._base + image.mailbox + 4)
        self._trapped = False
        ctypes.memmove(self._base, image.memory, len(image.memory))

    def reset(self) -> None:
        """Leaves nothing of the last script.

        Between calls that returned, all of the guest's state is in its memory, so overwriting every byte is as good as
        a new instance and far cheaper. But memory cannot shrink, and a trap leaves the stack pointer astray.
        """
        if self._trapped or self._memory.data_len(self._store) != len(self._image.memory):
            self._store.close()
            self._instantiate()
        else:
            ctypes.memmove(self._base, self._image.memory, len(self._image.memory))
            self._store.set_epoch_deadline(1)

    def close(self) -> None:
        self._store.close()

    def interrupt(self) -> None:
        """Ends the turn in progress, and any later one, with `InterruptedError`. Any thread may call it."""
        self._engine.increment_epoch()

    def start(self, source: bytes) -> bytes:
        """Evaluates the first event, runs the script until it has to wait, and returns its report."""
        return self._turn(self._start, source)

    def resume(self, event: bytes) -> bytes:
        """As `start`, for an event in JSON."""
        return self._turn(self._resume, event)

    def console(self) -> tuple[list[str], int, int]:
        """The lines so far, how many more were dropped, and how many characters were cut. Runs no guest code."""
        text = self._base + self._image.log
        counters = ctypes.string_at(text - _LOG_COUNTERS.size, _LOG_COUNTERS.size)
        used, dropped, cut = _LOG_COUNTERS.unpack(counters)
        lines = ctypes.string_at(text, min(used, MAX_LOG_BYTES)).split(b"\xff", MAX_LOG_LINES)[:-1]
        return [line.decode(errors="ignore") for line in lines], dropped, cut

    def _turn(self, entry: wasmtime.Func, data: bytes) -> bytes:
        try:
            if len(data) <= INBOX_BYTES:
                address = self._image.mailbox + INBOX_OFFSET
            else:
                address = self._allocate(self._store, len(data)) % 2**32
            ctypes.memmove(self._locate(address, len(data)), data, len(data))
            self._envelope[:] = [address, len(data)]
            entry(self._store)
        except (wasmtime.Trap, wasmtime.WasmtimeError) as trap:
            self._trapped = True
            raise self._explain(trap) from None
        address, length = self._envelope[:]
        if length > MAX_MESSAGE_BYTES:
            raise faults.output_too_large()
        return ctypes.string_at(self._locate(address, length), length)

    def _locate(self, address: int, length: int) -> int:
        """The host's address for a range that the guest named."""
        end = address + length
        if not address or (end > len(self._image.memory) and end > self._memory.data_len(self._store)):
            raise faults.engine_failed()
        return self._base + address

    def _explain(self, trap: Exception) -> Exception:
        match trap.trap_code if isinstance(trap, wasmtime.Trap) else None:
            case wasmtime.TrapCode.INTERRUPT:
                return InterruptedError()
            case compiled.OUT_OF_MEMORY:
                return faults.out_of_memory(self._memory_bytes)
            # The guest's second stack, for C variables, ends at address zero: to overflow it is to leave the memory.
            case wasmtime.TrapCode.STACK_OVERFLOW | wasmtime.TrapCode.MEMORY_OUT_OF_BOUNDS:
                return faults.stack_overflow()
            case _:
                return faults.engine_failed()
