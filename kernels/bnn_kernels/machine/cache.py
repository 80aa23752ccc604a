"""Compiles each library once, in a child process, and keeps the result in a file."""

import fcntl
import os
import sys
import zlib
from collections.abc import Callable
from contextlib import ExitStack, suppress
from importlib.util import find_spec
from typing import Any

from bnn_kernels.libraries import LIBRARIES
from bnn_kernels.machine.sources import sources_of

BOUNDARY = b"\0compiled by bnn\0"  # Sets the child's result apart from whatever else is printed in it.


def cache_folder() -> str:
    if os.environ.get("BNN_CACHE"):
        return os.environ["BNN_CACHE"]
    return os.path.join(os.environ.get("XDG_CACHE_HOME") or os.path.expanduser("~/.cache"), "bnn")


def fingerprint(library: str) -> str:
    """Changes with the library's entry points and sources, the processor, or the version of Numba or llvmlite."""
    from bnn_kernels.machine.processor import target_processor

    entries = LIBRARIES[library]
    content = repr((entries, target_processor())).encode() + b"".join(sources_of(entries.values()).values())
    for package in ("numba", "llvmlite"):
        spec: Any = find_spec(package)
        with open(os.path.join(os.path.dirname(spec.origin), "_version.py"), "rb") as file:
            content += file.read()
    return digest(content)


def digest(content: bytes) -> str:
    return f"{zlib.crc32(content):08x}{zlib.adler32(content):08x}"


def sealed(content: bytes) -> bytes:
    return content + zlib.crc32(content).to_bytes(4)


def _unsealed(content: bytes) -> bytes | None:
    return content[:-4] if sealed(content[:-4]) == content else None


def _read(path: str) -> bytes | None:
    with suppress(OSError), open(path, "rb") as file:
        return _unsealed(file.read())
    return None


def tally(name: str, marks: int) -> int:
    """Add some marks to a count that all processes share, and return it. Appending needs no lock."""
    with suppress(OSError), open(os.path.join(cache_folder(), name), "ab", buffering=0) as file:
        file.write(b"." * marks)
        return file.tell()
    return marks


def cached(name: str, make: Callable[[str], bytes], is_current: Callable[[], bool] = lambda: True) -> bytes:
    """The file of this name in the cache, made if it is not there. `make` is told whether its result will be kept."""
    path = os.path.join(cache_folder(), name)
    if content := _read(path):
        return content
    with ExitStack() as stack:
        try:
            os.makedirs(os.path.dirname(path), mode=0o700, exist_ok=True)
            cache = stack.enter_context(open(path, "ab", buffering=0))
        except OSError:
            return make(f"{os.path.dirname(path)} is not writable; set BNN_CACHE to keep them")
        with suppress(OSError):  # Under `make -j`, one process compiles and the rest wait. Without locks, all do.
            fcntl.flock(cache, fcntl.LOCK_EX)
        if content := _read(path):
            return content
        content = make("this happens once")
        if is_current():
            with suppress(OSError):
                cache.truncate(0)
                cache.write(sealed(content))
        return content


def compiled(library: str, variant: str = "") -> bytes:
    """What `build.build` returns. It is not kept if a source was edited meanwhile."""
    key = fingerprint(library)
    name = "-".join(filter(None, (variant, library, f"{key}.o")))
    return cached(name, lambda remark: _compile(library, variant, remark), lambda: fingerprint(library) == key)


def _compile(library: str, variant: str, remark: str) -> bytes:
    import subprocess

    name = f"{variant} {library}".lstrip()
    sys.stderr.write(f"Compiling the {name} kernels for this processor ({remark})...\n")  # Threads must not split it.
    # The user's settings for Numba are meant for their own code, and the cache's key does not cover them.
    environment = {name: value for name, value in os.environ.items() if not name.startswith("NUMBA_")}
    command = [sys.executable, "-P", "-W", "ignore", "-m", "bnn_kernels.machine.build", library, variant]
    done = subprocess.run(command, env=environment | {"NUMBA_OPT": "0"}, stdin=subprocess.DEVNULL, capture_output=True)
    if content := _unsealed(done.stdout.partition(BOUNDARY)[2].rpartition(BOUNDARY)[0]):
        return content
    problem = done.stderr.decode(errors="replace")
    raise OSError(f"the kernels did not compile; reinstalling bnn-cli may help.\n{problem}")
