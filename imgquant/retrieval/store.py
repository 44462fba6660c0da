"""The index file. docs/search.md describes its format."""

import os
import sqlite3
from collections.abc import Iterable, Iterator
from contextlib import closing, contextmanager
from pathlib import Path, PurePath
from typing import NamedTuple
from urllib.parse import quote

import numpy as np

from imgquant._atomic import atomic_write
from imgquant._types import Array
from imgquant.errors import ImgquantError
from imgquant.retrieval.features import DIMENSIONS
from imgquant.retrieval.records import RECORD
from imgquant.retrieval.signatures import BITS
from imgquant.retrieval.vocabulary import Vocabulary

VERSION = 1
APPLICATION_ID = int.from_bytes(b"IQVW")
_WAIT_SECONDS = 60
_MAX_BRANCHES = 1 << 16
_NOT_AN_INDEX = "not an imgquant index"
_DAMAGED = "the index is damaged; delete it and index the folder again"
_CAUSES = {
    "SQLITE_NOTADB": _NOT_AN_INDEX,
    "SQLITE_CORRUPT": _DAMAGED,
    "SQLITE_BUSY": "another program is using the index; try again when it is done",
    "SQLITE_CONSTRAINT_FOREIGNKEY": "another run has changed the index; try again",
}
_SCHEMA = f"""
PRAGMA auto_vacuum = FULL;
PRAGMA application_id = {APPLICATION_ID};
PRAGMA user_version = {VERSION};
CREATE TABLE places (kind TEXT NOT NULL, path BLOB NOT NULL);
CREATE TABLE vocabularies (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    photos INTEGER NOT NULL,
    keypoints INTEGER NOT NULL,
    centers BLOB NOT NULL,
    branches BLOB NOT NULL,
    branch_sizes BLOB NOT NULL,
    projection BLOB NOT NULL
);
CREATE TABLE photos (
    vocabulary INTEGER NOT NULL REFERENCES vocabularies ON DELETE CASCADE,
    path BLOB NOT NULL,
    size INTEGER NOT NULL,
    modified INTEGER NOT NULL,
    records BLOB NOT NULL,
    UNIQUE (vocabulary, path)
);
"""


class Stamp(NamedTuple):
    """What tells that a file has changed."""

    size: int
    modified: int


class Generation(NamedTuple):
    """A vocabulary's row, and the size of the collection from which it was learnt."""

    id: int
    photos: int
    keypoints: int


class Store:
    """An open index. Each method that writes is one transaction.

    Photos belong to a generation. Searches use the oldest; a newer one is still being filled.
    """

    def __init__(self, path: Path, database: sqlite3.Connection) -> None:
        self._home = Path(os.path.realpath(path)).parent
        self._database = database

    @contextmanager
    def transaction(self, kind: str = "IMMEDIATE") -> Iterator[None]:
        with self._database:
            self._database.execute(f"BEGIN {kind}")
            yield

    def generations(self) -> list[Generation]:
        rows = self._database.execute("SELECT id, photos, keypoints FROM vocabularies ORDER BY id")
        return [Generation(*row) for row in rows]

    def add_generation(self, vocabulary: Vocabulary, photos: int, keypoints: int) -> Generation:
        sizes = vocabulary.branch_sizes.astype("<u4")
        arrays = vocabulary.centers, vocabulary.branches, sizes, vocabulary.projection
        cursor = self._database.execute(
            "INSERT INTO vocabularies VALUES (NULL, ?, ?, ?, ?, ?, ?)",
            (photos, keypoints, *(array.tobytes() for array in arrays)),
        )
        return Generation(cursor.lastrowid or 0, photos, keypoints)

    def promote(self, generation: Generation) -> None:
        """Make searches use `generation`."""
        self._database.execute("DELETE FROM vocabularies WHERE id < ?", (generation.id,))

    def vocabulary(self, generation: Generation) -> Vocabulary:
        row = self._database.execute(
            "SELECT centers, branches, branch_sizes, projection FROM vocabularies WHERE id = ?",
            (generation.id,),
        ).fetchone()
        if row is None:
            raise sqlite3.DataError
        centers, branches = (_array(blob, np.dtype(("u1", DIMENSIONS))) for blob in row[:2])
        sizes = _array(row[2], np.dtype("<u4")).astype(np.int64)
        projection = _array(row[3], np.dtype(("i1", DIMENSIONS)))
        is_tree = 0 < len(branches) == len(sizes) <= _MAX_BRANCHES and sizes.all()
        if not is_tree or sizes.sum() != len(centers) or len(projection) != BITS:
            raise sqlite3.DataError
        return Vocabulary(centers, branches, sizes, projection)

    def stamps(self, generation: Generation) -> dict[Path, Stamp]:
        """The photos, relative to the folder, in the order of `records`."""
        rows = self._photos(generation, "path, size, modified")
        return {_path(name): Stamp(size, modified) for name, size, modified in rows}

    def records(self, generation: Generation, words: int) -> Iterator[Array]:
        """Each photo's records, checked, since kernels use their words as indices."""
        for (blob,) in self._photos(generation, "records"):
            records = _array(blob, RECORD)
            if records["key"].max(initial=0) >= words:
                raise sqlite3.DataError
            yield records

    def keypoints(self, generation: Generation) -> int:
        return (
            sum(size for (size,) in self._photos(generation, "length(records)")) // RECORD.itemsize
        )

    def put(self, generation: Generation, photos: Iterable[tuple[Path, Stamp, Array]]) -> None:
        rows = [
            (generation.id, _blob(name), *stamp, records.tobytes())
            for name, stamp, records in photos
        ]
        with self.transaction():
            self._database.executemany("INSERT OR REPLACE INTO photos VALUES (?, ?, ?, ?, ?)", rows)

    def drop(self, generation: Generation, names: Iterable[Path]) -> None:
        rows = [(generation.id, _blob(name)) for name in names]
        with self.transaction():
            self._database.executemany("DELETE FROM photos WHERE vocabulary = ? AND path = ?", rows)

    def folders(self) -> list[Path]:
        """Where the photos may be: moved along with the index, or left where they were."""
        return [Path(os.path.normpath(self._home / path)) for path in self._places("folder")]

    def mounts(self) -> list[Path]:
        """The subfolders that were other drives."""
        return self._places("mount")

    def set_places(self, folder: Path, mounts: Iterable[Path]) -> None:
        folders = [folder]
        if folder.anchor == self._home.anchor:  # No relative path leads to another Windows drive.
            folders.insert(0, Path(os.path.relpath(folder, self._home)))
        rows = [("folder", _blob(path)) for path in folders]
        rows += [("mount", _blob(path)) for path in sorted(mounts)]
        with self.transaction():
            self._database.execute("DELETE FROM places")
            self._database.executemany("INSERT INTO places VALUES (?, ?)", rows)

    def _places(self, kind: str) -> list[Path]:
        query = "SELECT path FROM places WHERE kind = ? ORDER BY rowid"
        return [_path(path) for (path,) in self._database.execute(query, (kind,))]

    def _photos(self, generation: Generation, columns: str) -> sqlite3.Cursor:
        query = f"SELECT {columns} FROM photos WHERE vocabulary = ? ORDER BY path"
        return self._database.execute(query, (generation.id,))


def create_store(path: Path) -> None:
    """Write an index of nothing, whole or not at all."""
    with closing(sqlite3.connect(":memory:")) as database:
        database.executescript(_SCHEMA)
        content = database.serialize()
    path.parent.mkdir(parents=True, exist_ok=True)
    # SQLite would play the journal of a deleted namesake back into the new file.
    Path(f"{path}-journal").unlink(missing_ok=True)
    with atomic_write(path) as stream:
        stream.write(content)


@contextmanager
def open_store(path: Path) -> Iterator[Store]:
    """Open an existing index. Whatever goes wrong with the file becomes an error that names it."""
    if not os.path.isfile(path):
        cause = _NOT_AN_INDEX if os.path.exists(path) else "no such file or directory"
        raise ImgquantError(f"{path}: {cause}")
    # Even a reader may have to undo a killed run's last step. A read-only file still opens.
    address = f"{sqlite_uri(path.absolute())}?mode=rw"
    try:
        with closing(
            sqlite3.connect(address, timeout=_WAIT_SECONDS, isolation_level=None, uri=True)
        ) as database:
            if database.execute("PRAGMA application_id").fetchone()[0] != APPLICATION_ID:
                raise ImgquantError(f"{path}: {_NOT_AN_INDEX}")
            if (version := database.execute("PRAGMA user_version").fetchone()[0]) != VERSION:
                raise ImgquantError(f"{path}: this index has version {version}; upgrade imgquant")
            database.execute("PRAGMA foreign_keys = ON")
            yield Store(path, database)
    except sqlite3.DataError as error:
        raise ImgquantError(f"{path}: {_DAMAGED}") from error
    except sqlite3.Error as error:
        known = _CAUSES.get(getattr(error, "sqlite_errorname", ""))
        known = _DAMAGED if str(error).startswith(("no such table", "no such column")) else known
        raise ImgquantError(f"{path}: {known or f'the index cannot be used ({error})'}") from error


def sqlite_uri(path: PurePath) -> str:
    """SQLite takes no host's name, so that of a network share has to be part of the path."""
    text = path.as_posix()
    return "file://" + quote(os.fsencode(text if text.startswith("/") else f"/{text}"), safe="/:")


def _blob(path: Path) -> bytes:
    """Bytes, since a file's name need not be text."""
    return os.fsencode(path.as_posix())


def _path(blob: object) -> Path:
    if not isinstance(blob, bytes) or b"\0" in blob:
        raise sqlite3.DataError
    return Path(os.fsdecode(blob))


def _array(blob: object, row: np.dtype[np.generic]) -> Array:
    if not isinstance(blob, bytes) or len(blob) % row.itemsize:
        raise sqlite3.DataError
    return np.frombuffer(blob, row)
