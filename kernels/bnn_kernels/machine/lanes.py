"""Arithmetic on one vector that emits LLVM instructions as it runs, for writing elementary functions plainly."""

import struct
from collections.abc import Callable
from typing import Any

from llvmlite import ir


def _binary(instruction: str, swapped: bool = False) -> Callable[..., "Lanes"]:
    def apply(self: "Lanes", other: "Lanes | float") -> "Lanes":
        operands = (self.value, self.like(other).value)[:: -1 if swapped else 1]
        return Lanes(self.builder, getattr(self.builder, instruction)(*operands))

    return apply


class Lanes:
    def __init__(self, builder: ir.IRBuilder, value: ir.Value) -> None:
        self.builder, self.value = builder, value
        self.is_single = isinstance(value.type.element, ir.FloatType)
        self._is_product = getattr(value, "opname", "") == "fmul"
        self._mantissa_bits, self._bias = (23, 127) if self.is_single else (52, 1023)
        self._integers = ir.VectorType(ir.IntType(32 if self.is_single else 64), value.type.count)

    def __add__(self, other: "Lanes | float") -> "Lanes":
        """A product joins the sum here, not where LLVM sees fit, so that no optimisation changes the rounding."""
        for product, rest in ((self.like(other), self), (self, self.like(other))):
            if product._is_product:
                return self._call("fmuladd", *product.value.operands, rest.value)
        return Lanes(self.builder, self.builder.fadd(self.value, self.like(other).value))

    def __neg__(self) -> "Lanes":
        if self._is_product:
            left, right = self.value.operands
            return Lanes(self.builder, self.builder.fmul(self.builder.fneg(left), right))
        return Lanes(self.builder, self.builder.fneg(self.value))

    def __sub__(self, other: "Lanes | float") -> "Lanes":
        return self + -other

    def __rsub__(self, other: "Lanes | float") -> "Lanes":
        return -self + other

    __radd__ = __add__
    __mul__, __rmul__ = _binary("fmul"), _binary("fmul", swapped=True)
    __truediv__, __rtruediv__ = _binary("fdiv"), _binary("fdiv", swapped=True)

    def like(self, other: "Lanes | float") -> "Lanes":
        if isinstance(other, Lanes):
            return other
        exact = struct.unpack("f", struct.pack("f", other))[0] if self.is_single else float(other)
        return Lanes(self.builder, self.value.type([exact] * self.value.type.count))

    def if_above(self, bound: "Lanes | float", then: "Lanes | float", otherwise: "Lanes | float") -> "Lanes":
        above = self.builder.fcmp_ordered(">", self.value, self.like(bound).value)
        return Lanes(self.builder, self.builder.select(above, self.like(then).value, self.like(otherwise).value))

    def at_least(self, bound: "Lanes | float") -> "Lanes":
        return self.like(bound).if_above(self, bound, self)

    def at_most(self, bound: "Lanes | float") -> "Lanes":
        return self.if_above(bound, bound, self)

    def sqrt(self) -> "Lanes":
        return self._call("sqrt", self.value)

    def rounded(self) -> "Lanes":
        return self._call("rint", self.value)

    def __abs__(self) -> "Lanes":
        return self._call("fabs", self.value)

    def power_of_two(self) -> "Lanes":
        """2 to the power of a whole number, by adding a constant that leaves it in the mantissa's last bits."""
        shifted = self + (2.0**self._mantissa_bits + self._bias)
        return self._from_bits(self.builder.shl(shifted._bits(), self._integer(self._mantissa_bits)))

    def split(self) -> tuple["Lanes", "Lanes"]:
        """The mantissa, from 1 to 2, and the exponent of a positive number."""
        builder, bits = self.builder, self._bits()
        fraction = builder.and_(bits, self._integer(2**self._mantissa_bits - 1))
        mantissa = self._from_bits(builder.or_(fraction, self.like(1)._bits()))
        # The reverse of `power_of_two`, since AVX2 has no instruction that makes a double of a long.
        shift, exponent = 2.0**self._mantissa_bits, builder.lshr(bits, self._integer(self._mantissa_bits))
        return mantissa, self._from_bits(builder.or_(exponent, self.like(shift)._bits())) - (shift + self._bias)

    def _integer(self, number: int) -> ir.Constant:
        return self._integers([number] * self._integers.count)

    def _bits(self) -> ir.Value:
        return self.builder.bitcast(self.value, self._integers)

    def _from_bits(self, bits: ir.Value) -> "Lanes":
        return Lanes(self.builder, self.builder.bitcast(bits, self.value.type))

    def _call(self, operation: str, *operands: ir.Value) -> "Lanes":
        kind: Any = self.value.type
        name, module = f"llvm.{operation}.v{kind.count}f{32 if self.is_single else 64}", self.builder.module
        function = module.globals.get(name) or ir.Function(module, ir.FunctionType(kind, [kind] * len(operands)), name)
        return Lanes(self.builder, self.builder.call(function, operands))
