"""Explicit float32 vectors for Numba, where loops are too short or tangled to auto-vectorise.

A value is a stack of vectors, usually one for each channel, and behaves like a NumPy array of
shape (depth, WIDTH): arithmetic broadcasts numbers and stacks of depth one. LLVM lowers the
vectors for whichever processor it finds.
"""

import operator
from collections.abc import Callable, Sequence
from typing import Any

import numba
from llvmlite import binding, ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic, lower_builtin, models, register_model, type_callable


def _native_width() -> int:
    features = numba.config.CPU_FEATURES
    if features is None:
        features = binding.get_host_cpu_features().flatten()
    return 16 if "+avx512f" in features else 8


WIDTH = _native_width()

Lanes = Any  # in annotations; the type exists only inside Numba

_INT = ir.IntType(32)
_VECTOR = ir.VectorType(ir.FloatType(), WIDTH)
_INTEGERS = ir.VectorType(_INT, WIDTH)
_FUSABLE = ("contract",)


class _Stack(types.Type):
    def __init__(self, depth: int) -> None:
        self.depth = depth
        super().__init__(name=f"Lanes({depth})")


@register_model(_Stack)
class _StackModel(models.PrimitiveModel):
    def __init__(self, manager: Any, kind: _Stack) -> None:
        super().__init__(manager, kind, ir.ArrayType(_VECTOR, kind.depth))


def _splat(builder: Any, number: Any) -> Any:
    single = builder.insert_element(_VECTOR(ir.Undefined), number, _INT(0))
    return builder.shuffle_vector(single, single, _INTEGERS(None))


def _vectors(context: Any, builder: Any, kind: Any, value: Any) -> list[Any]:
    """Unpack a stack, or spread a number or each number of a tuple over all lanes."""
    if isinstance(kind, _Stack):
        return list(cgutils.unpack_tuple(builder, value, kind.depth))
    if isinstance(kind, types.BaseTuple):
        parts = zip(kind, cgutils.unpack_tuple(builder, value, len(kind)), strict=True)
        return [vector for part in parts for vector in _vectors(context, builder, *part)]
    return [_splat(builder, context.cast(builder, value, kind, types.float32))]


def _depth(kind: Any) -> int:
    if isinstance(kind, types.BaseTuple):
        return sum(map(_depth, kind))
    return kind.depth if isinstance(kind, _Stack) else 1


def _lanewise(emit: Callable[..., Any]) -> Callable[..., Any]:
    """Make a code generator that applies `emit` to each row of its broadcast arguments."""

    def generate(context: Any, builder: Any, signature: Any, values: Sequence[Any]) -> Any:
        stacks = [_vectors(context, builder, *a) for a in zip(signature.args, values, strict=True)]
        rows = [
            emit(builder, *(stack[row if len(stack) > 1 else 0] for stack in stacks))
            for row in range(signature.return_type.depth)
        ]
        return cgutils.pack_array(builder, rows)

    return generate


def _broadcast(*kinds: Any) -> _Stack:
    return _Stack(max(map(_depth, kinds)))


def _define_operator(functions: Sequence[Any], instruction: str) -> None:
    generate = _lanewise(lambda builder, a, b: getattr(builder, instruction)(a, b, flags=_FUSABLE))

    def typer(_context: Any) -> Any:
        return lambda a, b: _broadcast(a, b) if _Stack in (type(a), type(b)) else None

    for function in functions:
        type_callable(function)(typer)
        for kinds in ((_Stack, _Stack), (_Stack, types.Number), (types.Number, _Stack)):
            lower_builtin(function, *kinds)(generate)


_define_operator((operator.add, operator.iadd), "fadd")
_define_operator((operator.sub, operator.isub), "fsub")
_define_operator((operator.mul, operator.imul), "fmul")
_define_operator((operator.truediv,), "fdiv")


@intrinsic
def spread(_typing: Any, value: Any) -> Any:
    """Fill all lanes with a number. A tuple of numbers and stacks gives one stack of them all."""
    return _broadcast(value)(value), _lanewise(lambda _builder, vector: vector)


@intrinsic
def where_at_most(_typing: Any, value: Any, limit: Any, then: Any, otherwise: Any) -> Any:
    """Choose `then` in lanes where ``value <= limit``, and `otherwise` elsewhere and at NaN."""

    def emit(builder: Any, value: Any, limit: Any, then: Any, otherwise: Any) -> Any:
        return builder.select(builder.fcmp_ordered("<=", value, limit), then, otherwise)

    kinds = value, limit, then, otherwise
    return _broadcast(*kinds)(*kinds), _lanewise(emit)


def _fold(builder: Any, vector: Any, combine: Callable[[Any, Any], Any]) -> Any:
    """Reduce a vector by halves, in an order that does not depend on the optimiser."""
    while (half := vector.type.count // 2) > 0:
        indices = ir.VectorType(_INT, half)
        low, high = (
            builder.shuffle_vector(vector, vector, indices(list(range(start, start + half))))
            for start in (0, half)
        )
        vector = combine(low, high)
    return builder.extract_element(vector, _INT(0))


@intrinsic
def total(_typing: Any, value: Any) -> Any:
    """Sum the lanes of a single vector."""

    def generate(_context: Any, builder: Any, _signature: Any, values: Sequence[Any]) -> Any:
        return _fold(builder, builder.extract_value(values[0], 0), builder.fadd)

    return types.float32(value), generate


@intrinsic
def least(_typing: Any, value: Any) -> Any:
    """Return the smallest lane of a single vector."""

    def generate(_context: Any, builder: Any, _signature: Any, values: Sequence[Any]) -> Any:
        return _fold(
            builder,
            builder.extract_value(values[0], 0),
            lambda a, b: builder.select(builder.fcmp_ordered("<", a, b), a, b),
        )

    return types.float32(value), generate


def _address(
    context: Any, builder: Any, kinds: Sequence[Any], values: Sequence[Any], length: int = WIDTH
) -> Any:
    """Point at `length` numbers, given a contiguous float32 array and a flat index."""
    array = context.make_array(kinds[0])(context, builder, values[0])
    index = context.cast(builder, values[1], kinds[1], types.intp)
    if numba.config.BOUNDSCHECK:
        for lane in (0, length - 1):
            cgutils.do_boundscheck(
                context, builder, builder.add(index, index.type(lane)), array.nitems
            )
    return builder.bitcast(builder.gep(array.data, [index]), _VECTOR.as_pointer())


def _is_float_array(kind: Any) -> bool:
    return isinstance(kind, types.Array) and kind.dtype == types.float32 and kind.layout == "C"


@intrinsic
def load(_typing: Any, array: Any, index: Any) -> Any:
    """Read one vector from a flat index of a contiguous float32 array."""

    def generate(context: Any, builder: Any, signature: Any, values: Sequence[Any]) -> Any:
        vector = builder.load(_address(context, builder, signature.args, values), align=4)
        return cgutils.pack_array(builder, [vector])

    return (_Stack(1)(array, index), generate) if _is_float_array(array) else None


@intrinsic
def store(_typing: Any, array: Any, index: Any, value: Any) -> Any:
    """Write a stack, vector after vector, to a flat index of a contiguous float32 array."""

    def generate(context: Any, builder: Any, signature: Any, values: Sequence[Any]) -> Any:
        address = _address(context, builder, signature.args, values, _depth(value) * WIDTH)
        for row, vector in enumerate(_vectors(context, builder, signature.args[2], values[2])):
            builder.store(vector, builder.gep(address, [_INT(row)]), align=4)
        return context.get_dummy_value()

    return (types.none(array, index, value), generate) if _is_float_array(array) else None


@intrinsic
def load_each(_typing: Any, array: Any, index: Any, offsets: Any) -> Any:
    """Read a stack: one vector at each of a tuple of `offsets` from a flat index."""

    def generate(context: Any, builder: Any, signature: Any, values: Sequence[Any]) -> Any:
        addresses = _offset_addresses(context, builder, signature.args, values)
        return cgutils.pack_array(builder, [builder.load(at, align=4) for at in addresses])

    return (
        (_Stack(len(offsets))(array, index, offsets), generate) if _is_float_array(array) else None
    )


@intrinsic
def load_halves(_typing: Any, array: Any, index: Any, offsets: Any, apart: Any) -> Any:
    """Read as `load_each` does, but take each vector's upper half from `apart` farther on."""

    def generate(context: Any, builder: Any, signature: Any, values: Sequence[Any]) -> Any:
        half = ir.VectorType(ir.FloatType(), WIDTH // 2).as_pointer()
        lower, upper = (
            [
                builder.load(builder.bitcast(at, half), align=4)
                for at in _offset_addresses(
                    context, builder, signature.args, (values[0], start, values[2])
                )
            ]
            for start in (values[1], builder.add(values[1], values[3]))
        )
        joined = _INTEGERS(list(range(WIDTH)))
        pairs = zip(lower, upper, strict=True)
        return cgutils.pack_array(
            builder, [builder.shuffle_vector(*pair, joined) for pair in pairs]
        )

    result = _Stack(len(offsets))(array, types.intp, offsets, types.intp)
    return (result, generate) if _is_float_array(array) else None


@intrinsic
def store_each(_typing: Any, array: Any, index: Any, offsets: Any, value: Any) -> Any:
    """Write a stack where `load_each` would read it."""

    def generate(context: Any, builder: Any, signature: Any, values: Sequence[Any]) -> Any:
        addresses = _offset_addresses(context, builder, signature.args, values)
        for address, vector in zip(
            addresses, _vectors(context, builder, value, values[3]), strict=True
        ):
            builder.store(vector, address, align=4)
        return context.get_dummy_value()

    return (types.none(array, index, offsets, value), generate) if _is_float_array(array) else None


@intrinsic
def spread_each(_typing: Any, array: Any, index: Any, offsets: Any) -> Any:
    """Read one number at each of a tuple of `offsets` from a flat index, into all lanes."""

    def generate(context: Any, builder: Any, signature: Any, values: Sequence[Any]) -> Any:
        addresses = _offset_addresses(context, builder, signature.args, values, 1)
        numbers = (builder.bitcast(at, ir.FloatType().as_pointer()) for at in addresses)
        return cgutils.pack_array(builder, [_splat(builder, builder.load(at)) for at in numbers])

    return (
        (_Stack(len(offsets))(array, index, offsets), generate) if _is_float_array(array) else None
    )


def _offset_addresses(
    context: Any, builder: Any, kinds: Sequence[Any], values: Sequence[Any], length: int = WIDTH
) -> list[Any]:
    index = context.cast(builder, values[1], kinds[1], types.intp)
    return [
        _address(
            context,
            builder,
            (kinds[0], types.intp),
            (values[0], builder.add(index, offset)),
            length,
        )
        for offset in cgutils.unpack_tuple(builder, values[2], len(kinds[2]))
    ]


@intrinsic
def lane_numbers(_typing: Any) -> Any:
    """Give each lane its own index."""

    def generate(_context: Any, builder: Any, _signature: Any, _values: Sequence[Any]) -> Any:
        return cgutils.pack_array(builder, [_VECTOR([float(lane) for lane in range(WIDTH)])])

    return _Stack(1)(), generate


@intrinsic
def zeros_like(_typing: Any, value: Any) -> Any:
    """Make a stack of zeros as deep as another."""
    return value(value), _lanewise(lambda _builder, _vector: _VECTOR(None))


@intrinsic
def add_squares(_typing: Any, start: Any, stack: Any) -> Any:
    """Add the squares of all the vectors of a stack to one vector or number."""

    def generate(context: Any, builder: Any, _signature: Any, values: Sequence[Any]) -> Any:
        (result,) = _vectors(context, builder, start, values[0])
        for vector in _vectors(context, builder, stack, values[1]):
            result = builder.fadd(
                result, builder.fmul(vector, vector, flags=_FUSABLE), flags=_FUSABLE
            )
        return cgutils.pack_array(builder, [result])

    return _Stack(1)(start, stack), generate


@intrinsic
def totals(_typing: Any, array: Any, index: Any, stride: Any) -> Any:
    """Sum each of WIDTH vectors, `stride` apart, into a lane. They share their shuffles."""

    def generate(context: Any, builder: Any, signature: Any, values: Sequence[Any]) -> Any:
        starts = (
            builder.add(values[1], builder.mul(values[2], values[2].type(i))) for i in range(WIDTH)
        )
        addresses = (_address(context, builder, signature.args, (values[0], at)) for at in starts)
        vectors = [builder.load(address, align=4) for address in addresses]
        block = 1
        while len(vectors) > 1:
            # In each pair of blocks, the lower collects the first vector and the upper the second.
            stay = _INTEGERS([lane + WIDTH * bool(lane & block) for lane in range(WIDTH)])
            cross = _INTEGERS(
                [(lane ^ block) + WIDTH * bool(lane & block) for lane in range(WIDTH)]
            )
            vectors = [
                builder.fadd(
                    builder.shuffle_vector(a, b, stay), builder.shuffle_vector(a, b, cross)
                )
                for a, b in zip(vectors[::2], vectors[1::2], strict=True)
            ]
            block *= 2
        return cgutils.pack_array(builder, vectors)

    return (_Stack(1)(array, types.intp, types.intp), generate) if _is_float_array(array) else None
