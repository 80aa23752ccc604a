"""Calls compiled kernels without importing Numba, which would take longer than most runs.

Each library is compiled once, for all shapes, and cached as an object file that llvmlite links.
"""

import ctypes
import functools
import json
import threading
from collections.abc import Callable, Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np

from bnn_kernels.libraries import LIBRARIES
from bnn_kernels.machine.cache import cache_folder, compiled
from bnn_kernels.machine.struct import Struct, address_of, variant_of

__all__ = ["cache_folder", "call", "link", "load"]

_SCALARS: dict[str, Any] = {"int": ctypes.c_int64, "float": ctypes.c_double}
_loading = {library: threading.Lock() for library in LIBRARIES}


class Entry(NamedTuple):
    function: Callable[..., float]
    parameters: dict[str, str]  # name: `struct.kind_name` of its annotation
    address: int
    bitcode: bytes  # of its library
    owner: object  # of the memory that the code is in


def call(name: str, *arguments: Struct | np.ndarray | int | float) -> float:
    """Run an entry point, releasing the interpreter's lock. An argument unlike its annotation is a TypeError."""
    function, parameters, *_ = load(name, variant_of(arguments))
    if len(arguments) != len(parameters):
        raise TypeError(f"{name} takes {len(parameters)} arguments, not {len(arguments)}")
    values = []
    for (parameter, kind), value in zip(parameters.items(), arguments, strict=True):
        try:
            values.append(_SCALARS[kind](value) if kind in _SCALARS else address_of(value, kind))
        except TypeError as error:
            raise TypeError(f"{parameter} of {name}: {error}") from None
    return function(*values)


@functools.cache
def load(name: str, variant: str = "") -> Entry:
    """An entry point, with its library compiled and linked first if need be."""
    (library,) = (library for library, names in LIBRARIES.items() if name in names)
    with _loading[library]:
        return _entries(library, variant)[name]


@functools.cache
def _entries(library: str, variant: str) -> dict[str, Entry]:
    header, _, rest = compiled(library, variant).partition(b"\n")
    signatures, size = json.loads(header)
    owner, addresses = link(rest[:size], [f"bnn_{name}" for name in signatures], {})
    entries, bitcode = {}, rest[size:]
    for name, parameters in signatures.items():
        prototype = ctypes.CFUNCTYPE(ctypes.c_double, *(_SCALARS.get(k, ctypes.c_void_p) for k in parameters.values()))
        address = addresses[f"bnn_{name}"]
        entries[name] = Entry(prototype(address), parameters, address, bitcode, owner)
    return entries


def link(code: bytes, exports: Sequence[str], imports: Mapping[str, int]) -> tuple[object, dict[str, int]]:
    """Put an object file in memory. Return what keeps it there, and the address of each export."""
    from llvmlite import binding

    binding.initialize_native_target()
    binding.initialize_native_asmprinter()
    builder = binding.JITLibraryBuilder().add_object_img(code).add_current_process()
    # Numba's wrapper calls this to report an exception, and no kernel can raise one.
    builder.import_symbol("numba_gil_ensure", ctypes.cast(ctypes.CDLL(None).abort, ctypes.c_void_p).value)
    for name, address in imports.items():
        builder.import_symbol(name, address)
    for name in exports:
        builder.export_symbol(name)
    # JITLink maps code and constants as one block. The older linker aborts when they land over 2 GB apart.
    linker = binding.create_lljit_compiler(use_jit_link=True)
    linked = builder.link(linker, "kernels")
    return (linked, linker), {name: linked[name] for name in exports}
