"""The vectors of an image's samples."""

from dataclasses import dataclass

from imgquant._types import Array
from imgquant.palettes.embedding import Embedding
from imgquant.palettes.samples import Samples


@dataclass(frozen=True)
class Features:
    """The vectors (n, d) of samples, made on demand."""

    samples: Samples
    embedding: Embedding

    def __len__(self) -> int:
        return len(self.samples.colors)

    def __getitem__(self, rows: slice | Array) -> Array:
        positions = None if self.samples.positions is None else self.samples.positions[rows]
        return self.embedding.embed(self.samples.colors[rows], positions)

    @property
    def are_histogram_tiles(self) -> bool:
        """Whether the histogram's own tiles are these vectors, as they are by default."""
        colors, embedding = self.samples.colors, self.embedding
        same_kind = (colors.dtype.name, colors.shape[1]) == (embedding.dtype, embedding.channels)
        return self.samples.histogram is not None and embedding.is_identity and same_kind
