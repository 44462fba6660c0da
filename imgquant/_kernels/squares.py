"""The kernel behind `quality.squared_error`, apart so that `quality` loads without Numba."""

from imgquant._kernels.compile import i64, kernel
from imgquant._types import Array


@kernel
def sum_of_squared_gaps(one: Array, other: Array) -> int:
    total = 0
    for i in range(len(one)):
        gap = i64(one[i]) - i64(other[i])
        total += gap * gap
    return total
