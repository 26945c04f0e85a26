"""Tells numba how to compile the functions of `vectors.py`, as LLVM's vector instructions."""

import operator
from collections.abc import Callable
from inspect import signature
from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import lower_builtin, models, register_model, type_callable

from valuer.base import vectors

_Function = Callable[..., Any]

_INDEX = ir.IntType(32)
# Each operator's instruction for floats and for integers.
_ARITHMETIC: dict[_Function, tuple[str, str]] = {
    operator.add: ("fadd", "add"),
    operator.sub: ("fsub", "sub"),
    operator.mul: ("fmul", "mul"),
    operator.truediv: ("fdiv", ""),
    operator.and_: ("", "and_"),
}
_COMPARISONS = {operator.lt: "<", operator.le: "<=", operator.eq: "==", operator.gt: ">"}


class _Vector(types.Type):
    def __init__(self, dtype: Any, count: int) -> None:
        self.dtype, self.count = dtype, count
        super().__init__(f"vector({dtype}, {count})")


@register_model(_Vector)
class _VectorModel(models.PrimitiveModel):
    def __init__(self, manager: Any, vector: _Vector) -> None:
        element = manager.lookup(vector.dtype).get_value_type()
        super().__init__(manager, vector, ir.VectorType(element, vector.count))  # type: ignore[no-untyped-call]


def _compiles(function: _Function, result: _Function, *accepted: Any) -> Callable[[_Function], Any]:
    """Register the decorated code generator for arguments of the `accepted` classes of type.
    `result` gives the type of the function's result from the types of its arguments."""

    def typer(*arguments: Any) -> Any:
        return result(*arguments) if all(map(isinstance, arguments, accepted)) else None

    typer.__signature__ = signature(result)  # type: ignore[attr-defined]
    type_callable(function)(lambda _: typer)
    register: Callable[[_Function], Any] = lower_builtin(function, *accepted)
    return register


def _spread(context: Any, builder: Any, value: Any, given: Any, vector: _Vector) -> Any:
    """A value of the `given` type as a `vector`. One number fills all its places."""
    if isinstance(given, _Vector):
        return value
    blank = ir.Constant(context.get_value_type(vector), None)
    number = context.cast(builder, value, given, vector.dtype)
    one = builder.insert_element(blank, number, _INDEX(0))
    return _shuffled(builder, one, blank, [0] * vector.count)


def _shuffled(builder: Any, one: Any, other: Any, places: list[int]) -> Any:
    order = ir.Constant(ir.VectorType(_INDEX, len(places)), places)
    return builder.shuffle_vector(one, other, order)


def _address(context: Any, builder: Any, call: Any, values: Any, vector: _Vector) -> Any:
    """Where a vector starts, if the call's first two arguments are an array and an index."""
    array, index = call.args[:2]
    typed = zip(cgutils.unpack_tuple(builder, values[1]), index, strict=True)
    places = [context.cast(builder, place, given, types.intp) for place, given in typed]
    view = context.make_array(array)(context, builder, values[0])
    first = cgutils.get_item_pointer(context, builder, array, view, places)
    return builder.bitcast(first, context.get_value_type(vector).as_pointer())


def _loaded(array: Any, index: Any, count: Any) -> _Vector | None:
    is_whole = array.layout == "C" and len(index) == array.ndim
    return _Vector(array.dtype, count.literal_value) if is_whole else None


@_compiles(vectors.load, _loaded, types.Array, types.BaseTuple, types.IntegerLiteral)
def _load(context: Any, builder: Any, call: Any, values: Any) -> Any:
    return builder.load(_address(context, builder, call, values, call.return_type), align=1)


def _stored(array: Any, index: Any, vector: _Vector) -> Any:
    return types.none if (array.layout, array.dtype) == ("C", vector.dtype) else None


@_compiles(vectors.store, _stored, types.Array, types.BaseTuple, _Vector)
def _store(context: Any, builder: Any, call: Any, values: Any) -> Any:
    builder.store(values[2], _address(context, builder, call, values, call.args[2]), align=1)
    return context.get_dummy_value()


def _filled(value: Any, count: Any) -> _Vector:
    return _Vector(value, count.literal_value)


@_compiles(vectors.repeated, _filled, types.Number, types.IntegerLiteral)
def _repeated(context: Any, builder: Any, call: Any, values: Any) -> Any:
    return _spread(context, builder, values[0], call.args[0], call.return_type)


@_compiles(vectors.where, lambda condition, chosen, other: other, _Vector, types.Type, _Vector)
def _where(context: Any, builder: Any, call: Any, values: Any) -> Any:
    chosen = _spread(context, builder, values[1], call.args[1], call.return_type)
    return builder.select(values[0], chosen, values[2])


@_compiles(vectors.widened, lambda vector: _Vector(types.float64, vector.count), _Vector)
def _widened(context: Any, builder: Any, call: Any, values: Any) -> Any:
    return builder.fpext(values[0], context.get_value_type(call.return_type))


@_compiles(vectors.shifted, lambda first, vector: vector, types.Number, _Vector)
def _shifted(context: Any, builder: Any, call: Any, values: Any) -> Any:
    count, first = call.args[1].count, _spread(context, builder, values[0], *call.args)
    return _shuffled(builder, values[1], first, [count, *range(count - 1)])


@_compiles(vectors.bits, lambda condition: types.int64, _Vector)
def _bits(context: Any, builder: Any, call: Any, values: Any) -> Any:
    return builder.zext(builder.bitcast(values[0], ir.IntType(call.args[0].count)), ir.IntType(64))


@_compiles(vectors.lowest_bit, lambda number: number, types.Integer)
def _lowest_bit(context: Any, builder: Any, call: Any, values: Any) -> Any:
    return builder.cttz(values[0], cgutils.false_bit)


@_compiles(vectors.count_true, lambda condition: types.int64, _Vector)
def _count_true(context: Any, builder: Any, call: Any, values: Any) -> Any:
    return builder.ctpop(_bits(context, builder, call, values))


def _gathered(array: Any, index: Any, places: _Vector) -> _Vector | None:
    is_whole = array.layout == "C" and len(index) == array.ndim
    return _Vector(array.dtype, places.count) if is_whole else None


@_compiles(vectors.taken, _gathered, types.Array, types.BaseTuple, _Vector)
def _taken(context: Any, builder: Any, call: Any, values: Any) -> Any:
    vector = call.return_type
    result = ir.Constant(context.get_value_type(vector), None)
    first = _address(context, builder, call, values, vector)
    first = builder.bitcast(first, result.type.element.as_pointer())
    for lane in map(_INDEX, range(vector.count)):
        place = builder.zext(builder.extract_element(values[2], lane), ir.IntType(64))
        result = builder.insert_element(result, builder.load(builder.gep(first, [place])), lane)
    return result


def _add_operator(operation: _Function) -> None:
    """For a vector on the left, and a vector or a number on the right."""
    symbol = _COMPARISONS.get(operation)

    def result(left: _Vector, right: Any) -> _Vector:
        return _Vector(types.boolean, left.count) if symbol else left

    @_compiles(operation, result, _Vector, types.Type)
    def generate(context: Any, builder: Any, call: Any, values: Any) -> Any:
        vector, is_float = call.args[0], isinstance(call.args[0].dtype, types.Float)
        pair = values[0], _spread(context, builder, values[1], call.args[1], vector)
        if symbol:
            return (builder.fcmp_ordered if is_float else builder.icmp_unsigned)(symbol, *pair)
        return getattr(builder, _ARITHMETIC[operation][not is_float])(*pair)


for _operation in (*_ARITHMETIC, *_COMPARISONS):
    _add_operator(_operation)
