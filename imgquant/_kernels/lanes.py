"""A SIMD value for kernels: 32 numbers that stay in registers and are worked on at once.

LLVM will not vectorise a loop over points that has a loop of unknown length inside it, as every
distance has. With lanes one kernel serves any dimension. Each operation is exactly rounded and sums
have a fixed order, so a processor's vector width does not change a result.

Lanes support `+ - * /`, `< <= == !=` and `abs`, with lanes or a number on the right, and the
functions below. They exist only inside kernels.
"""

import operator
from collections.abc import Callable
from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic, lower_builtin, models, register_model, type_callable

LANES = 32

_MASK_BITS = ir.IntType(LANES)
_INDEX = ir.IntType(32)


class _Lanes(types.Type):  # type: ignore[misc]
    def __init__(self, dtype: Any) -> None:
        self.dtype = dtype
        super().__init__(f"Lanes({dtype})")


@register_model(_Lanes)
class _LanesModel(models.PrimitiveModel):  # type: ignore[misc]
    def __init__(self, manager: Any, lanes: _Lanes) -> None:
        element = manager.lookup(lanes.dtype).get_value_type()
        super().__init__(manager, lanes, ir.VectorType(element, LANES))


def _shuffle(builder: Any, vector: Any, picks: list[int]) -> Any:
    order = ir.Constant(ir.VectorType(_INDEX, len(picks)), picks)
    return builder.shuffle_vector(vector, vector, order)


def _spread(context: Any, builder: Any, value: Any, kind: Any, lanes: _Lanes) -> Any:
    """`value` itself if it is lanes, or else that number in every lane."""
    if isinstance(kind, _Lanes):
        return value
    number = context.cast(builder, value, kind, lanes.dtype)
    blank = ir.Constant(context.get_value_type(lanes), ir.Undefined)
    return _shuffle(builder, builder.insert_element(blank, number, _INDEX(0)), [0] * LANES)


def _call(builder: Any, name: str, *vectors: Any) -> Any:
    kind = vectors[0].type
    function = cgutils.get_or_insert_function(
        builder.module,
        ir.FunctionType(kind, [kind] * len(vectors)),
        f"llvm.{name}.v{LANES}{kind.element.intrinsic_name}",
    )
    return builder.call(function, vectors)


def _row_pointer(context: Any, builder: Any, signature: Any, args: Any) -> Any:
    """The address of `array[index]`, a row of LANES numbers. Nothing is bounds-checked."""
    array_type, index_type = signature.args[:2]
    array = context.make_array(array_type)(context, builder, args[0])
    if isinstance(index_type, types.BaseTuple):
        parts = list(zip(cgutils.unpack_tuple(builder, args[1]), index_type, strict=True))
    else:
        parts = [(args[1], index_type)]
    row = context.get_constant(types.intp, 0)
    for (value, kind), size in zip(parts, cgutils.unpack_tuple(builder, array.shape), strict=False):
        row = builder.add(builder.mul(row, size), context.cast(builder, value, kind, types.intp))
    first = builder.gep(array.data, [builder.mul(row, row.type(LANES))])
    return builder.bitcast(first, context.get_value_type(_Lanes(array_type.dtype)).as_pointer())


@intrinsic
def load(_: Any, array: Any, index: Any) -> Any:
    """`array[index]`, for a C-contiguous array whose last axis has LANES entries."""

    def build(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        return builder.load(_row_pointer(context, builder, signature, args), align=1)

    return (_Lanes(array.dtype)(array, index), build) if array.layout == "C" else None


@intrinsic
def store(_: Any, array: Any, index: Any, lanes: Any) -> Any:
    """`array[index] = lanes`, for the same arrays as `load`."""

    def build(context: Any, builder: Any, signature: Any, args: Any) -> None:
        builder.store(args[2], _row_pointer(context, builder, signature, args), align=1)

    fits = array.layout == "C" and array.dtype == lanes.dtype
    return (types.void(array, index, lanes), build) if fits else None


@intrinsic
def filled(_: Any, like: Any, number: Any) -> Any:
    """`number` in every lane, with the dtype of `like`, an array or lanes."""

    def build(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        return _spread(context, builder, args[1], number, signature.return_type)

    return _Lanes(like.dtype)(like, number), build


@intrinsic
def where(_: Any, mask: Any, chosen: Any, otherwise: Any) -> Any:
    """As `np.where`; `chosen` may be a number."""

    def build(context: Any, builder: Any, _: Any, args: Any) -> Any:
        return builder.select(
            args[0], _spread(context, builder, args[1], chosen, otherwise), args[2]
        )

    return otherwise(mask, chosen, otherwise), build


@intrinsic
def multiply_add(_: Any, left: Any, right: Any, addend: Any) -> Any:
    """`left * right + addend`, rounded once; `right` may be a number."""

    def build(context: Any, builder: Any, _: Any, args: Any) -> Any:
        factor = _spread(context, builder, args[1], right, left)
        return _call(builder, "fma", args[0], factor, args[2])

    return left(left, right, addend), build


@intrinsic
def bits(_: Any, mask: Any) -> Any:
    """The result of a comparison as an integer whose bit i is lane i."""

    def build(_context: Any, builder: Any, _: Any, args: Any) -> Any:
        return builder.zext(builder.bitcast(args[0], _MASK_BITS), ir.IntType(64))

    return types.int64(mask), build


@intrinsic
def lowest_bit(_: Any, number: Any) -> Any:
    """The position of the lowest set bit of a nonzero integer."""

    def build(_context: Any, builder: Any, _: Any, args: Any) -> Any:
        return builder.cttz(args[0], cgutils.true_bit)

    return types.int64(types.int64), build


@intrinsic
def bit_count(_: Any, number: Any) -> Any:
    def build(_context: Any, builder: Any, _: Any, args: Any) -> Any:
        return builder.ctpop(args[0])

    return types.int64(types.int64), build


@intrinsic
def bit_length(_: Any, number: Any) -> Any:
    def build(_context: Any, builder: Any, _: Any, args: Any) -> Any:
        return builder.sub(args[0].type(64), builder.ctlz(args[0], cgutils.false_bit))

    return types.int64(types.int64), build


@intrinsic
def as_float64(_: Any, lanes: Any) -> Any:
    def build(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        return builder.fpext(args[0], context.get_value_type(signature.return_type))

    return _Lanes(types.float64)(lanes), build


@intrinsic
def lane_numbers(_: Any) -> Any:
    """0, 1, 2 and so on, as int32."""

    def build(*_: Any) -> Any:
        return ir.Constant(ir.VectorType(_INDEX, LANES), list(range(LANES)))

    return _Lanes(types.int32)(), build


def _reduction(combine: Callable[[Any, Any, Any], Any]) -> Any:
    def reduce(_: Any, lanes: Any) -> Any:
        def build(_context: Any, builder: Any, _: Any, args: Any) -> Any:
            vector = args[0]
            while (half := vector.type.count // 2) > 0:
                low = _shuffle(builder, vector, list(range(half)))
                high = _shuffle(builder, vector, list(range(half, 2 * half)))
                vector = combine(builder, low, high)
            return builder.extract_element(vector, _INDEX(0))

        return lanes.dtype(lanes), build

    return intrinsic(reduce)


total = _reduction(lambda builder, a, b: builder.fadd(a, b))
smallest = _reduction(lambda builder, a, b: builder.select(builder.fcmp_ordered("<", a, b), a, b))
largest = _reduction(lambda builder, a, b: builder.select(builder.fcmp_ordered(">", a, b), a, b))


def _define_operator(function: Any, instruction: str) -> None:
    compares = not instruction.isalpha()

    @type_callable(function)
    def infer(_: Any) -> Any:
        def result(left: Any, right: Any) -> Any:
            if isinstance(left, _Lanes) and (right == left or isinstance(right, types.Number)):
                return _Lanes(types.boolean) if compares else left
            return None

        return result

    @lower_builtin(function, _Lanes, _Lanes)
    @lower_builtin(function, _Lanes, types.Number)
    def build(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        lanes, kind = signature.args
        left, right = args[0], _spread(context, builder, args[1], kind, lanes)
        if not compares:
            return getattr(builder, instruction)(left, right)
        is_float = isinstance(lanes.dtype, types.Float)
        return (builder.fcmp_ordered if is_float else builder.icmp_signed)(instruction, left, right)


for _function, _instruction in {
    operator.add: "fadd",
    operator.sub: "fsub",
    operator.mul: "fmul",
    operator.truediv: "fdiv",
    operator.lt: "<",
    operator.le: "<=",
    operator.eq: "==",
    operator.ne: "!=",
}.items():
    _define_operator(_function, _instruction)


@type_callable(abs)
def _infer_abs(_: Any) -> Any:
    return lambda lanes: lanes if isinstance(lanes, _Lanes) else None


@lower_builtin(abs, _Lanes)
def _build_abs(_context: Any, builder: Any, _: Any, args: Any) -> Any:
    return _call(builder, "fabs", args[0])
