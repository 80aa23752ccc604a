"""Compile one library, for `cache.py` to read from stdout: `python -m bnn_kernels.machine.build NAME VARIANT`."""

import gc
import json
import os
import sys
from collections.abc import Callable, Mapping
from importlib import import_module

from llvmlite import binding

from bnn_kernels.libraries import LIBRARIES
from bnn_kernels.machine import variant
from bnn_kernels.machine.cache import BOUNDARY, sealed
from bnn_kernels.machine.processor import optimise, target_machine
from bnn_kernels.machine.sources import PACKAGE, sources_of
from bnn_kernels.machine.struct import kind_name


def build(library: str) -> bytes:
    """A line of JSON with each entry point's parameters and the object file's size, that file, and its bitcode."""
    entries = LIBRARIES[library]
    functions = {name: getattr(import_module(f"bnn_kernels.{module}"), name) for name, module in entries.items()}
    signatures = {
        name: {key: kind_name(kind) for key, kind in function.__annotations__.items() if key != "return"}
        for name, function in functions.items()
    }
    module = _optimised_module(functions)
    bitcode, code = module.as_bitcode(), target_machine().emit_object(module)
    known = sources_of(entries.values())
    for name, source in sys.modules.items():
        is_source = name.startswith("bnn_kernels.") and name != "bnn_kernels.libraries" and source.__file__
        if is_source and source.__file__ not in known:
            raise ImportError(f"the cache would miss edits to {name}: import it by its full name")
    return json.dumps([signatures, len(code)]).encode() + b"\n" + code + bitcode


def _optimised_module(functions: Mapping[str, Callable[..., float]]) -> binding.ModuleRef:
    """Numba only translates each function; LLVM then optimises them all together, once."""
    from numba import cfunc, types

    from bnn_kernels.machine.jit import numba_type

    module = binding.parse_assembly("")
    for name, function in functions.items():
        arguments = [numba_type(kind) for key, kind in function.__annotations__.items() if key != "return"]
        entry = cfunc(types.float64(*arguments), error_model="numpy", _nrt=False)(function)  # type: ignore[call-arg]
        part = binding.parse_assembly(entry.inspect_llvm())
        part.get_function(entry.native_name).name = f"bnn_{name}"
        module.link_in(part)
    for symbol in (*module.functions, *module.global_variables):
        if not symbol.is_declaration and not symbol.name.startswith("bnn_"):
            symbol.linkage = "internal"
    optimise(module, unrolls=False)
    return module


if __name__ == "__main__":
    os.chdir(PACKAGE)  # Numba, once imported, obeys any .numba_config.yaml in the working folder.
    variant.chosen = sys.argv[2]
    gc.set_threshold(100_000)  # Numba keeps most of what it makes, so frequent collections only cost time.
    with open(1, "wb", closefd=False) as stdout:
        stdout.write(BOUNDARY + sealed(build(sys.argv[1])) + BOUNDARY)
