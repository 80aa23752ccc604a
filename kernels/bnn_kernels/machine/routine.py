"""An inner loop that other kernels call by address, so that a long run can swap it for one shaped to its network."""

import functools
from typing import NamedTuple

from bnn_kernels.machine.cache import cached, digest, tally
from bnn_kernels.machine.library import link, load
from bnn_kernels.machine.shaping import SHAPED, compile_shaped, freeze
from bnn_kernels.machine.struct import Struct, variant_of

MARKS = 12  # A run that earns none would not repay even linking.


class _Shape(NamedTuple):
    name: str
    text: str
    symbols: dict[str, int]


class Routine:
    """An entry point that starts with some records. The last of them has its address in the field `routine`."""

    def __init__(self, name: str, *records: Struct) -> None:
        self._name, self._records, self._entry = name, records, load(name, variant_of(records))
        records[-1].routine = self._entry.address

    def expect(self, share: float) -> None:
        """A run is under way whose shaping would repay this share of compiling. Earlier runs of the shape count too."""
        if not self.is_shaped and (marks := int(min(1, share) * MARKS)):
            name = f"{self._shape.name}.runs"
            if tally(name, 0) >= MARKS or tally(name, marks) >= MARKS:
                self.shape()

    def shape(self) -> None:
        """Switch to code in which these records' sizes and tables are constants. No result changes."""
        name, text, symbols = self._shape
        self._owner, addresses = link(_object_code(f"{name}.o", self._entry.bitcode, text), [SHAPED], symbols)
        self._records[-1].routine = addresses[SHAPED]

    @property
    def is_shaped(self) -> bool:
        return self._records[-1].routine != self._entry.address

    @functools.cached_property
    def _shape(self) -> _Shape:
        text, symbols = freeze(self._name, self._records, list(self._entry.parameters.values()))
        return _Shape(f"shaped-{self._name}-{digest(self._entry.bitcode + text.encode())}", text, symbols)


@functools.cache
def _object_code(name: str, bitcode: bytes, text: str) -> bytes:
    return cached(name, lambda _: compile_shaped(bitcode, text))
