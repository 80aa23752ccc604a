"""Teaches Numba about structs, and provides the decorator and the loop that every kernel uses."""

from collections.abc import Callable
from typing import Annotated, Any, TypeVar, get_args, get_origin

from llvmlite import ir
from numba import extending, njit, types
from numba.core import cgutils
from numba.core.imputils import RefType, iternext_impl
from numba.core.typing.templates import AttributeTemplate
from numba.extending import (
    infer_getattr,
    lower_builtin,
    lower_getattr_generic,
    lower_setattr_generic,
    models,
    register_model,
)

from bnn_kernels.machine.struct import Ints, Narrow, Reals, Singles, Struct

Function = TypeVar("Function", bound=Callable[..., Any])
intrinsic: Any = extending.intrinsic  # Its declared type describes the definition, not the call.
WORD = ir.IntType(64)
_OPTIONS: Any = {"error_model": "numpy", "_nrt": False, "no_cpython_wrapper": True, "no_cfunc_wrapper": True}


def kernel(function: Function) -> Function:
    """Compile without Numba's run time, so that the function can neither allocate nor raise."""
    return njit(**_OPTIONS)(function)


def inline(function: Function) -> Function:
    return njit(forceinline=True, **_OPTIONS)(function)


class StructType(types.Type):
    def __init__(self, struct: type[Struct]) -> None:
        self.struct = struct
        super().__init__(struct.__name__)


class NarrowPointer(types.CPointer):
    def __init__(self, shape: Narrow) -> None:
        super().__init__(types.float32)
        self.shape, self.name = shape, str(shape)

    @property
    def key(self) -> Narrow:
        return self.shape


register_model(NarrowPointer)(models.PointerModel)


def numba_type(annotation: Any) -> types.Type:
    plain = {int: types.int64, float: types.float64}
    elements = {Ints: types.int64, Reals: types.float64, Singles: types.float32}
    if annotation in plain:
        return plain[annotation]
    if annotation in elements:
        return types.CPointer(elements[annotation])
    if get_origin(annotation) is Annotated:
        return NarrowPointer(get_args(annotation)[1])
    if get_origin(annotation) is list:
        return types.CPointer(numba_type(get_args(annotation)[0]))
    return StructType(annotation)


def invariant(builder: ir.IRBuilder, load: ir.LoadInstr) -> ir.LoadInstr:
    """Tell LLVM that no store changes this value, so that it can leave a loop."""
    load.set_metadata("invariant.load", builder.module.add_metadata([]))
    return load


register_model(StructType)(lambda manager, kind: models.PrimitiveModel(manager, kind, WORD.as_pointer()))


@infer_getattr
class _Fields(AttributeTemplate):
    key = StructType

    def generic_resolve(self, kind: StructType, name: str) -> types.Type | None:  # type: ignore[override]
        return numba_type(kind.struct.fields[name][1]) if name in kind.struct.fields else None


def _field(context: Any, builder: ir.IRBuilder, kind: StructType, struct: ir.Value, name: str) -> tuple[Any, Any]:
    place, annotation = kind.struct.fields[name]
    field = numba_type(annotation)
    if not kind.struct.is_fixed(name):
        struct = invariant(builder, builder.load(builder.bitcast(struct, struct.type.as_pointer())))
    return field, builder.bitcast(builder.gep(struct, [WORD(place)]), context.get_value_type(field).as_pointer())


@lower_getattr_generic(StructType)
def _read_field(context: Any, builder: ir.IRBuilder, kind: StructType, struct: ir.Value, name: str) -> ir.Value:
    address = _field(context, builder, kind, struct, name)[1]
    if name in kind.struct.watched:
        return builder.load_atomic(address, "monotonic", 8)
    value = builder.load(address)
    return value if name in kind.struct.mutable else invariant(builder, value)


@lower_setattr_generic(StructType)
def _write_field(context: Any, builder: ir.IRBuilder, signature: Any, args: Any, name: str) -> None:
    if name not in signature.args[0].struct.mutable:
        raise TypeError(f"{signature.args[0]}.{name} is not listed as mutable")
    field, address = _field(context, builder, signature.args[0], args[0], name)
    builder.store(context.cast(builder, args[1], signature.args[1], field), address)


@intrinsic
def call_at(_: Any, address: Any, arguments: Any) -> Any:
    """Call the entry point at an address, with a tuple of arguments."""

    def build(context: Any, builder: ir.IRBuilder, signature: Any, args: Any) -> ir.Value:
        values = cgutils.unpack_tuple(builder, args[1])
        prototype = ir.FunctionType(ir.DoubleType(), [value.type for value in values])
        return builder.call(builder.inttoptr(args[0], prototype.as_pointer()), values)

    return types.float64(types.int64, arguments), build


class SpanType(types.SimpleIteratorType):
    def __init__(self) -> None:
        super().__init__("span", types.int64)


@register_model(SpanType)
class _SpanModel(models.StructModel):
    def __init__(self, manager: Any, kind: SpanType) -> None:
        members = [("next", types.EphemeralPointer(types.int64)), ("stop", types.int64), ("step", types.int64)]
        super().__init__(manager, kind, members)


@intrinsic
def span(_: Any, start: Any, stop: Any, step: Any = 1) -> Any:
    """`range` for a positive step. Numba's own divides to count its turns, which shows in loops this short."""

    def build(context: Any, builder: ir.IRBuilder, signature: Any, args: Any) -> ir.Value:
        state = context.make_helper(builder, SpanType())
        state.next, state.stop, state.step = cgutils.alloca_once_value(builder, args[0]), args[1], args[2]
        return state._getvalue()

    return SpanType()(types.int64, types.int64, types.int64), build


@lower_builtin("iternext", SpanType)
@iternext_impl(RefType.UNTRACKED)
def _next_in_span(context: Any, builder: ir.IRBuilder, signature: Any, args: Any, result: Any) -> None:
    state = context.make_helper(builder, SpanType(), args[0])
    current = builder.load(state.next)
    result.set_valid(builder.icmp_signed("<", current, state.stop))
    result.yield_(current)
    builder.store(builder.add(current, state.step, flags=["nsw"]), state.next)
