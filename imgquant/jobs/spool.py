"""A table that grows with a batch, kept on disk until its columns are all known."""

import pickle
from collections.abc import Iterable, Iterator
from tempfile import SpooledTemporaryFile

from imgquant.jobs.reports import Row
from imgquant.labels.table import encode_table

_BYTES_IN_MEMORY = 1 << 22


class Spool(SpooledTemporaryFile[bytes]):
    """Use it in a `with` block. With no rows, the table has only the columns `if_empty`."""

    def __init__(self, if_empty: Iterable[str] = ()) -> None:
        super().__init__(_BYTES_IN_MEMORY)
        self._columns: dict[str, None] = {}
        self._if_empty, self._parts = if_empty, 0

    def add(self, rows: list[Row]) -> None:
        self._columns |= {key: None for row in rows for key in row}
        pickle.dump(rows, self)
        self._parts += 1

    def csv(self) -> Iterator[bytes]:
        """The file, in pieces."""
        yield (header := encode_table([], self._columns or self._if_empty))
        self.seek(0)
        for _ in range(self._parts):
            if rows := pickle.load(self):
                yield encode_table([self._columns | rows[0], *rows[1:]]).removeprefix(header)
