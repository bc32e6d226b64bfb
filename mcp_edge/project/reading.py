"""Reads files that may be anything: a link, a pipe, a device, or far too large."""

import codecs
import errno
import os
import stat
from pathlib import Path

from cloud_pilot.errors import ConfigError

MOST_BYTES = 2**16


def start_of(path: Path | str, size: int, *, follow: bool = False) -> tuple[bytes, os.stat_result]:
    """Never waits. Raises OSError for all but a regular file."""
    if not stat.S_ISREG(os.stat(path, follow_symlinks=follow).st_mode):  # noqa: PTH116
        raise OSError(errno.EINVAL, "it is a link, or not a regular file")
    descriptor = os.open(path, os.O_RDONLY | os.O_NONBLOCK | (0 if follow else os.O_NOFOLLOW))
    try:
        return os.read(descriptor, size), os.fstat(descriptor)
    finally:
        os.close(descriptor)


def small_text(path: Path, *, follow: bool = False) -> tuple[str, os.stat_result]:
    try:
        content, status = start_of(path, MOST_BYTES + 1, follow=follow)
    except OSError as error:
        raise ConfigError(f"Cannot read {path}: {error.strerror}. Make it a plain file that you can read.") from None
    if len(content) > MOST_BYTES:
        raise ConfigError(f"{path} is larger than 64 KB. Check that it is the right file.")
    # Windows PowerShell's `>` writes UTF-16.
    is_wide = content.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE))
    try:
        return content.decode("utf-16" if is_wide else "utf-8-sig").replace("\r\n", "\n"), status
    except UnicodeDecodeError:
        raise ConfigError(f"{path} is not UTF-8 text. Save it as UTF-8.") from None
