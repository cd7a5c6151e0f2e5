"""Packs of float32 values for numba kernels, which LLVM maps to the processor's vector registers.

A row of a network is only a few registers long, which is too short for numba to vectorise by itself.
numba's cache does not notice edits here: delete `__pycache__` after changing this file.
"""

import operator
from collections.abc import Callable
from typing import Any

import numpy as np
from llvmlite import ir
from numba import extending, types
from numba.extending import models, overload, register_model
from numpy.typing import NDArray

LANES = 32
_LANES_PER_CACHE_LINE = 16
_VECTOR = ir.VectorType(ir.FloatType(), LANES)
_INDEX = ir.IntType(32)
# An intrinsic is called without its first parameter, which type checkers cannot know.
intrinsic: Callable[..., Any] = extending.intrinsic


class _Pack(types.Type):
    pass


_PACK = _Pack("Pack")
register_model(_Pack)(lambda manager, pack: models.PrimitiveModel(manager, pack, _VECTOR))


def padded_zeros(*shape: int) -> NDArray[np.float32]:
    """Zeros that start on a cache line, with the last axis widened to whole packs."""
    shape = (*shape[:-1], -(-shape[-1] // LANES) * LANES)
    size = int(np.prod(shape))
    memory = np.zeros(size + 16, dtype=np.float32)
    start = -memory.ctypes.data % 64 // 4
    return memory[start : start + size].reshape(shape)


def _address(context: Any, builder: Any, array_type: Any, array: Any, offset: Any) -> Any:
    data = context.make_array(array_type)(context, builder, array).data
    return builder.bitcast(builder.gep(data, [offset]), _VECTOR.as_pointer())


@intrinsic
def load(_: Any, array: Any, offset: Any) -> Any:
    """The pack at a flat offset of a contiguous array. Bounds are not checked."""

    def emit(context: Any, builder: Any, _: Any, values: Any) -> Any:
        return builder.load(_address(context, builder, array, *values), typ=_VECTOR, align=4)

    return _PACK(array, types.intp), emit


@intrinsic
def store(_: Any, array: Any, offset: Any, pack: Any) -> Any:
    def emit(context: Any, builder: Any, _: Any, values: Any) -> None:
        builder.store(values[2], _address(context, builder, array, *values[:2]), align=4)

    return types.void(array, types.intp, pack), emit


@intrinsic
def prefetch(_: Any, array: Any, offset: Any) -> Any:
    """Start to bring the pack at this offset into the cache, without waiting for it."""

    def emit(context: Any, builder: Any, _: Any, values: Any) -> None:
        memory, start = values
        for lane in range(0, LANES, _LANES_PER_CACHE_LINE):
            address = _address(context, builder, array, memory, builder.add(start, start.type(lane)))
            signature = ir.FunctionType(ir.VoidType(), [address.type, _INDEX, _INDEX, _INDEX])
            fetch = builder.module.declare_intrinsic("llvm.prefetch.p0", fnty=signature)
            builder.call(fetch, [address, _INDEX(0), _INDEX(2), _INDEX(1)])  # for reading, soon, as data

    return types.void(array, types.intp), emit


def _shuffle(builder: Any, vector: Any, lanes: list[int]) -> Any:
    return builder.shuffle_vector(vector, vector, ir.Constant(ir.VectorType(_INDEX, len(lanes)), lanes))


@intrinsic
def splat(_: Any, value: Any) -> Any:
    """A pack with this value in every lane."""

    def emit(context: Any, builder: Any, _: Any, values: Any) -> Any:
        first = builder.insert_element(ir.Constant(_VECTOR, None), values[0], _INDEX(0))
        return _shuffle(builder, first, [0] * LANES)

    return _PACK(types.float32), emit


def _lanewise(combine: Callable[..., Any]) -> Any:
    @intrinsic
    def operation(_: Any, left: Any, right: Any) -> Any:
        return _PACK(_PACK, _PACK), lambda context, builder, _, values: combine(builder, *values)

    return operation


def _across_lanes(combine: Callable[..., Any]) -> Any:
    def emit(context: Any, builder: Any, _: Any, values: Any) -> Any:
        vector = values[0]
        while half := vector.type.count // 2:
            lanes = list(range(2 * half))
            vector = combine(
                builder, _shuffle(builder, vector, lanes[:half]), _shuffle(builder, vector, lanes[half:])
            )
        return builder.extract_element(vector, _INDEX(0))

    @intrinsic
    def operation(_: Any, pack: Any) -> Any:
        return types.float32(_PACK), emit

    return operation


def _define_operator(symbol: Any, instruction: str) -> None:
    operation = _lanewise(lambda builder, a, b: getattr(builder, instruction)(a, b, flags=("contract",)))
    overload(symbol)(lambda a, b: (lambda a, b: operation(a, b)) if a == b == _PACK else None)


def _larger(builder: Any, a: Any, b: Any) -> Any:
    return builder.select(builder.fcmp_ordered(">", a, b), a, b)


_define_operator(operator.add, "fadd")
_define_operator(operator.sub, "fsub")
_define_operator(operator.mul, "fmul")
larger = _lanewise(_larger)
one_if_above = _lanewise(lambda builder, a, b: builder.uitofp(builder.fcmp_ordered(">", a, b), _VECTOR))
total = _across_lanes(lambda builder, a, b: builder.fadd(a, b))
largest = _across_lanes(_larger)
