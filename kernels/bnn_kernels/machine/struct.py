"""Records that Python fills in and compiled code reads by address. Importing this does not import Numba."""

from collections.abc import Iterable
from typing import Annotated, Any, ClassVar, NamedTuple, TypeVar, get_args, get_origin

import numpy as np
from numpy.typing import NDArray

Reals = NDArray[np.float64]
Singles = NDArray[np.float32]
Ints = NDArray[np.int64]

CACHE_LINE = 64
NARROW_LINE = 8464  # No multiple of a page, which would put every case in the same sets of the cache.
_ELEMENTS = {Reals: "float64", Singles: "float32", Ints: "int64"}
_DTYPES = {name: np.dtype(name) for name in _ELEMENTS.values()}
Scalar = TypeVar("Scalar", bound=np.generic)


class Narrow(NamedTuple):
    """Annotates an array whose units lie along the lanes. Each case of a row has a line of NARROW_LINE numbers."""

    cases: int  # in a row
    units: int  # in a tile


def aligned_zeros(size: int, dtype: type[Scalar]) -> NDArray[Scalar]:
    """Zeros that start on a cache line, since a vector that straddles two costs double."""
    memory = np.zeros(size * np.dtype(dtype).itemsize + CACHE_LINE, np.uint8)
    start = -memory.ctypes.data % CACHE_LINE
    return memory[start : start - CACHE_LINE].view(dtype)


def kind_name(annotation: Any) -> str:
    """ "int", "float", an array's dtype, or a struct's module and name."""
    if get_origin(annotation) is Annotated:
        return kind_name(get_args(annotation)[0])
    if annotation in _ELEMENTS:
        return _ELEMENTS[annotation]
    return annotation.__name__ if annotation in (int, float) else f"{annotation.__module__}.{annotation.__name__}"


def address_of(value: Any, kind: str) -> int:
    """Where an array or struct of a `kind_name` is. Never a copy's address, as what a kernel wrote there is lost."""
    if kind not in _DTYPES:
        if not isinstance(value, Struct) or kind not in value.stands_for:
            raise TypeError(f"expected {kind}, not {type(value).__name__}")
        return value.address
    if not isinstance(value, np.ndarray):
        raise TypeError(f"expected an array of {kind}, not {type(value).__name__}")
    if value.dtype != _DTYPES[kind] and value.size:  # numpy makes floats of an empty list.
        raise TypeError(f"expected an array of {kind}, not of {value.dtype}")
    if not value.flags.c_contiguous:
        raise TypeError("expected a C-contiguous array")
    return value.ctypes.data


class Struct:
    """Each annotated field takes eight bytes: an int, a float, or the address of an array, struct or list of structs.

    Fields start at zero. Compiled code may assign only to those named in `mutable`; the others it may
    read once and keep. An array is shared with the caller, so it must be contiguous and of the annotated type.
    """

    fields: ClassVar[dict[str, tuple[int, Any]]] = {}
    mutable: ClassVar[tuple[str, ...]] = ()
    watched: ClassVar[tuple[str, ...]] = ()  # Another thread may set these.
    stands_for: ClassVar[tuple[str, ...]] = ()  # its own `kind_name`, and those of bases whose fields it keeps
    variant = ""  # of the libraries that can read it: see variant.py
    is_frozen = False  # whether code has been compiled for the values of its fixed fields: see shaping.py

    def __init_subclass__(cls) -> None:
        kinds = {name: kind for name, (_, kind) in cls.fields.items()} | cls.__annotations__
        only_adds = cls.fields.keys().isdisjoint(cls.__annotations__)
        cls.stands_for = (kind_name(cls), *(cls.stands_for if only_adds else ()))
        cls.fields = {name: (place, kind) for place, (name, kind) in enumerate(kinds.items(), 1)}

    def __init__(self, **values: Any) -> None:
        words = np.zeros(1 + len(self.fields), np.int64)
        words[0] = words.ctypes.data  # A frozen copy finds the fields that change through this: see shaping.py.
        vars(self).update(_words=words, _floats=words.view(np.float64), address=words.ctypes.data)
        for name, value in values.items():
            setattr(self, name, value)

    @classmethod
    def is_fixed(cls, name: str) -> bool:
        """Whether a frozen copy holds the field."""
        return cls.fields[name][1] is not float and name not in (*cls.mutable, *cls.watched)

    def __getattr__(self, name: str) -> Any:
        place, kind = self.fields.get(name, (0, None))
        if kind not in (int, float):
            raise AttributeError(name)
        return (self._words if kind is int else self._floats)[place].item()

    def __setattr__(self, name: str, value: Any) -> None:
        place, kind = self.fields[name]
        if self.is_frozen and self.is_fixed(name):
            raise AttributeError(f"{type(self).__name__}.{name} is a constant in compiled code")
        if kind is int or kind is float:
            (self._words if kind is int else self._floats)[place] = value
            return
        try:
            if isinstance(value, list) and get_origin(kind) is list:
                item_kind = kind_name(get_args(kind)[0])
                table = np.array([address_of(item, item_kind) for item in value], np.int64)
                vars(self)[f"_{name}_table"], self._words[place] = table, table.ctypes.data
            else:
                self._words[place] = address_of(value, kind_name(kind))
        except TypeError as error:
            raise TypeError(f"{type(self).__name__}.{name}: {error}") from None
        vars(self)[name] = value  # Keeps the memory alive.
        if variant := variant_of(value if isinstance(value, list) else (value,)):
            vars(self)["variant"] = variant


def variant_of(values: Iterable[Any]) -> str:
    for value in values:
        if isinstance(value, Struct) and value.variant:
            return value.variant
    return ""
