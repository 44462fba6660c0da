"""What a coding mode hands to the container."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Coded:
    """An image's colour channels, coded.

    Attributes:
        sections: The mode's own sections of the file.
        squared_error: Of what decodes, summed over the channels of the visible pixels.
        index_bits: The order-0 entropy of all the codeword indices.
    """

    sections: list[tuple[bytes, bytes]]
    squared_error: int
    index_bits: float
