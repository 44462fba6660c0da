"""Writing a file so that it appears whole or not at all."""

import errno
import os
import stat
import threading
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import BinaryIO

from imgquant.errors import as_path

_partials: set[Path] = set()
_creating = threading.RLock()  # A signal's handler may take it in a thread that holds it.


@contextmanager
def atomic_write(path: str | os.PathLike[str]) -> Iterator[BinaryIO]:
    """Yield a stream whose content replaces `path` when the block ends without an error.

    A file that is replaced keeps its permissions, and stays until the new one is on the disk.
    """
    target = as_path("path", path)
    # Not tempfile: its files are private to their owner, whatever the umask says.
    partial = target.parent / f".{os.urandom(8).hex()}.partial"
    try:
        old = replaced_file(target)
        mode = stat.S_IMODE(old.st_mode) if old else 0o666
        with _creating:
            _partials.add(partial)
            stream = open(partial, "xb", opener=lambda name, flags: os.open(name, flags, mode))  # noqa: SIM115
        with stream:
            yield stream
            if old:
                stream.flush()
                os.fsync(stream.fileno())
                _take_over(partial, old)
        partial.replace(target)
    except OSError as error:
        raise OSError(error.errno, error.strerror or str(error), str(target)) from error
    finally:
        with suppress(OSError):
            partial.unlink()
        _partials.discard(partial)


def replaced_file(path: Path) -> os.stat_result | None:
    """The status of the file at `path`, if any. Raises for what no file may take the place of."""
    if not os.path.exists(path):
        return None
    if stat.S_ISDIR((status := path.stat()).st_mode):
        raise IsADirectoryError(errno.EISDIR, "it is a folder", str(path))
    # /dev/stdout leads to a regular file when the output is redirected.
    if not stat.S_ISREG(status.st_mode) or os.path.realpath(path.parent) == "/dev":
        raise OSError(errno.EINVAL, "it is a device or a pipe, not a file", str(path))
    return status


def abandon_writes() -> None:
    """Remove the files that any thread is writing, and let none begin. For a process that ends."""
    _creating.acquire()
    for partial in list(_partials):
        with suppress(OSError):
            partial.unlink()


def _take_over(path: Path, old: os.stat_result) -> None:
    if hasattr(os, "chown"):
        with suppress(OSError):  # Only root may give a file away.
            os.chown(path, old.st_uid, old.st_gid)
    with suppress(OSError):  # Some drives have no permissions.
        path.chmod(stat.S_IMODE(old.st_mode))
