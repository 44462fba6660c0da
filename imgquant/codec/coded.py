"""What a coding mode hands to the container."""

from dataclasses import dataclass

from imgquant.codec.container import SECTION_OVERHEAD


@dataclass(frozen=True)
class Coded:
    """An image's colour channels, coded.

    Attributes:
        version: The earliest version of the format that can hold them.
        sections: The mode's own sections of the file.
        squared_error: Of what decodes, summed over the channels of the visible pixels.
        index_bits: The order-0 entropy of all the codeword indices.
    """

    mode: str
    version: int
    sections: list[tuple[bytes, bytes]]
    squared_error: int
    index_bits: float

    @property
    def size(self) -> int:
        return sum(SECTION_OVERHEAD + len(body) for _, body in self.sections)
