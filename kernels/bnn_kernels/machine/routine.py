"""An inner loop that other kernels call by address, so that a long run can swap it for one shaped to its network."""

import functools

from bnn_kernels.machine.cache import cached, digest, is_cached
from bnn_kernels.machine.library import link, load
from bnn_kernels.machine.shaping import SHAPED, compile_shaped, freeze
from bnn_kernels.machine.struct import Struct, variant_of


class Routine:
    """An entry point that starts with some records. The last of them has its address in the field `routine`."""

    def __init__(self, name: str, *records: Struct) -> None:
        self._name, self._records, self._entry = name, records, load(name, variant_of(records))
        records[-1].routine = self._entry.address
        self._shaped_code: object = None

    def shape(self, may_compile: bool = True) -> bool:
        """Switch to code in which these records' sizes and tables are constants. Return whether that now runs."""
        if not self._shaped_code:
            text, symbols = self._frozen
            name = f"shaped-{self._name}-{digest(self._entry.bitcode + text.encode())}.o"
            if may_compile or is_cached(name):
                self._shaped_code, addresses = link(_object_code(name, self._entry.bitcode, text), [SHAPED], symbols)
                self._records[-1].routine = addresses[SHAPED]
        return bool(self._shaped_code)

    @functools.cached_property
    def _frozen(self) -> tuple[str, dict[str, int]]:
        return freeze(self._name, self._records, list(self._entry.parameters.values()))


@functools.cache
def _object_code(name: str, bitcode: bytes, text: str) -> bytes:
    return cached(name, lambda _: compile_shaped(bitcode, text))
