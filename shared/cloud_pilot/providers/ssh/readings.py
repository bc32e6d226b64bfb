"""Reads what Linux, df and systemctl print about a host."""

import re
from collections.abc import Callable
from typing import Any

from cloud_pilot.errors import CloudError

UNIT_PROPERTIES = "LoadState,ActiveState,SubState,ActiveEnterTimestamp"
_MEMORY = {"totalMiB": "MemTotal", "availableMiB": "MemAvailable", "swapMiB": "SwapTotal", "swapFreeMiB": "SwapFree"}
# The device and the mount point may both have spaces in them.
_DISK = re.compile(r" (\d{1,20}) +\d{1,20} +(-?\d{1,20}) +(\d{1,3})% +(?=/)")
# Snaps are always full, and each container mounts memory and the same disk again.
_SNAPS = ("/snap/", "/var/lib/snapd/snap/")
_VIRTUAL_DEVICES = ("tmpfs", "devtmpfs", "udev", "shm", "overlay", "efivarfs")
_PLUMBING = ("/dev", "/proc/", "/sys/", "/run/", "/var/lib/")


def disks(text: str) -> list[dict[str, Any]]:
    found = []
    for line in text.splitlines():
        if not (row := _DISK.search(line)):
            continue
        device, mount = line[: row.start()].strip(), line[row.end() :]
        if not (mount.startswith(_SNAPS) or (device in _VIRTUAL_DEVICES and mount.startswith(_PLUMBING))):
            sizes = {"sizeMiB": int(row[1]) >> 10, "availableMiB": int(row[2]) >> 10, "usedPercent": int(row[3])}
            found.append({"mount": mount, "device": device, **sizes})
    return found


def services(units: tuple[str, ...], text: str) -> list[dict[str, str]]:
    blocks = [_pairs(block, "=") for block in text.strip().split("\n\n")]
    if len(blocks) != len(units) or any("LoadState" not in block for block in blocks):
        raise CloudError("systemctl did not describe the services. Check their names, and that the host runs systemd.")
    return [_service(unit, block) for unit, block in zip(units, blocks, strict=True)]


def _service(unit: str, block: dict[str, str]) -> dict[str, str]:
    if block["LoadState"] != "loaded":
        return {"name": unit, "state": block["LoadState"]}
    since = block.get("ActiveEnterTimestamp") if block.get("ActiveState") == "active" else None
    state = f"{block.get('ActiveState')} ({block.get('SubState')})"
    return {"name": unit, "state": state} | ({"since": since} if since else {})


def _pairs(text: str, separator: str) -> dict[str, str]:
    return {key: value.strip() for key, _, value in (line.partition(separator) for line in text.splitlines())}


def _memory(text: str) -> dict[str, int]:
    kibibytes = _pairs(text, ":")
    return {name: int(kibibytes[key].split()[0]) >> 10 for name, key in _MEMORY.items()}


def _cpus(text: str) -> int:
    spans = [span.split("-") for span in text.split(",")]
    return sum(int(span[-1]) - int(span[0]) + 1 for span in spans)


def _load(text: str) -> list[float]:
    # Through an integer, which refuses the NaN and infinity that JSON cannot carry.
    return [round(float(each) * 100) / 100 for each in text.split()[:3]]


FILES: dict[str, tuple[str, Callable[[str], Any]]] = {
    "hostname": ("/proc/sys/kernel/hostname", str.strip),
    "os": ("/etc/os-release", lambda text: _pairs(text, "=")["PRETTY_NAME"].strip("\"'")),
    "kernel": ("/proc/sys/kernel/osrelease", str.strip),
    "uptimeSeconds": ("/proc/uptime", lambda text: int(float(text.split()[0]))),
    "cpus": ("/sys/devices/system/cpu/online", _cpus),
    "load": ("/proc/loadavg", _load),
    "memory": ("/proc/meminfo", _memory),
}
