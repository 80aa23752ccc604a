"""Compiles an entry point again with some records as constants, from the bitcode in its library and without Numba.

LLVM then unrolls the short loops, drops the branches for other models, and keeps a small network in registers.
It may not reorder arithmetic, and `lanes.py` has already fused each product, so the results are the same to the bit.
"""

from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
from llvmlite import binding

from bnn_kernels.machine.processor import optimise, target_machine
from bnn_kernels.machine.struct import Struct

SHAPED = "bnn_shaped"
LONGEST_CONSTANT_TABLE = 256  # No longer one is unrolled over.
_TYPES = {"int": "i64", "float": "double"}


def freeze(entry: str, records: Sequence[Struct], kinds: Sequence[str]) -> tuple[str, dict[str, int]]:
    """LLVM's text for a call of `entry` on constant copies of the records, and the address of each symbol in it.

    The text depends on no address and no real number, so networks of one shape share it.
    """
    structs = list({id(each): each for record in records for each in _reached(record)}.values())
    names = {id(struct): f"@record{number}" for number, struct in enumerate(structs)}
    symbols = {f"live{number}": struct.address for number, struct in enumerate(structs)}
    names |= _name_arrays([value for struct in structs for value in _held(struct) if _is_variable(value)], symbols)
    lines = [f"@{symbol} = external global i8" for symbol in symbols]

    def constant(words: list[str]) -> str:
        types = ", ".join(word.partition(" ")[0] for word in words)
        return f"private constant {{{types}}} {{{', '.join(words)}}}"

    def word(value: Any) -> str:
        if value is None or isinstance(value, int):
            return f"i64 {value or 0}"
        if id(value) not in names:
            items = [word(item) for item in (value if isinstance(value, list) else value.ravel().tolist())]
            names[id(value)] = f"@table{len(lines)}"
            lines.append(f"{names[id(value)]} = {constant(items)}")
        return f"ptr {names[id(value)]}"

    for number, struct in enumerate(structs):
        vars(struct)["is_frozen"] = True
        words = [f"ptr @live{number}", *map(word, _held(struct))]
        lines.append(f"@record{number} = {constant(words)}")
    types = [_TYPES.get(kind, "ptr") for kind in kinds]
    parameters = [f"{kind} %{number}" for number, kind in enumerate(types)]
    arguments = [*map(word, records), *parameters[len(records) :]]
    lines += [
        f"declare double @bnn_{entry}({', '.join(types)})",
        f"define double @{SHAPED}({', '.join(parameters)}) {{",
        f"  %result = call double @bnn_{entry}({', '.join(arguments)})",
        "  ret double %result\n}",
    ]
    return "\n".join(lines), symbols


def _held(struct: Struct) -> list[Any]:
    """Each field's value, or None where it is unset or is read from the live record."""
    return [getattr(struct, name, None) if struct.is_fixed(name) else None for name in struct.fields]


def _reached(value: Any) -> Iterator[Struct]:
    if isinstance(value, Struct):
        yield value
    for part in _held(value) if isinstance(value, Struct) else value if isinstance(value, list) else ():
        yield from _reached(part)


def _is_variable(value: Any) -> bool:
    """No kernel that is shaped writes to an array of integers."""
    return isinstance(value, np.ndarray) and (value.dtype != np.int64 or value.size > LONGEST_CONSTANT_TABLE)


def _name_arrays(arrays: Sequence[np.ndarray], symbols: dict[str, int]) -> dict[int, str]:
    """LLVM takes two symbols to be apart, so arrays that overlap must share one."""
    starts, origins, origin, end = [array.ctypes.data for array in arrays], {}, 0, 0
    for start, size in sorted(zip(starts, (array.nbytes for array in arrays), strict=True)):
        origin = origin if start < end else start
        origins[start], end = origin, max(end, start + max(size, 1))
    numbers = {origin: number for number, origin in enumerate(dict.fromkeys(origins[start] for start in starts))}
    symbols |= {f"array{number}": origin for origin, number in numbers.items()}
    return {
        id(array): f"getelementptr (i8, ptr @array{numbers[origins[start]]}, i64 {start - origins[start]})"
        for array, start in zip(arrays, starts, strict=True)
    }


def compile_shaped(bitcode: bytes, text: str) -> bytes:
    module = binding.parse_bitcode(bitcode)
    module.link_in(binding.parse_assembly(text))
    for function in module.functions:
        if not function.is_declaration and function.name != SHAPED:
            function.linkage = "internal"
            function.add_function_attribute("alwaysinline")
    for _ in range(2):  # Unrolling a loop over layers makes constants of the bounds of the loops within it.
        optimise(module, unrolls=True)
    return target_machine().emit_object(module)
