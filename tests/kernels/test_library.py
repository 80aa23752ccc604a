import os
import re
import shutil
import signal
import subprocess
import sys
import time
from pathlib import Path

import numpy as np
import pytest

from bnn_kernels import records
from bnn_kernels.chain_records import Batch
from bnn_kernels.machine import cache, sources
from bnn_kernels.machine.library import call
from small_logs import BNN, draws_in, start

TINY = """
from bnn_kernels.machine.vectors import TILE
from bnn_kernels.machine.struct import Reals
from bnn_kernels.tiny_scale import SCALE


def scaled(values: Reals) -> float:
    return values[0] * SCALE + TILE
"""
CALL_TINY = "import numpy; from bnn_kernels.machine.library import call; print(call('scaled', numpy.ones(1)) // 1)"


@pytest.fixture
def package(tmp_path, monkeypatch):
    """A copy of the kernels with one more library, which compiles in a moment, and an empty cache."""
    folder = tmp_path / "path/bnn_kernels"
    shutil.copytree(sources.PACKAGE, folder)
    (folder / "tiny.py").write_text(TINY)
    (folder / "tiny_scale.py").write_text("SCALE = 100.5")
    with open(folder / "libraries.py", "a") as table:
        table.write('LIBRARIES["tiny"] = {"scaled": "tiny"}\n')
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("PYTHONPATH", "path")
    monkeypatch.setenv("BNN_CACHE", "cache")
    monkeypatch.setenv("BNN_NO_AVX512", "1")
    monkeypatch.delenv("BNN_TILE", raising=False)
    return folder


def python(code):
    return subprocess.Popen([sys.executable, "-c", code], stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True)


def test_parallel_first_uses_compile_once_over_a_damaged_cache_whatever_is_printed_or_set(package, monkeypatch):
    chatter = "import atexit, os; os.write(1, b'hello\\n'); print('hello'); atexit.register(print, 'goodbye')"
    Path("path/sitecustomize.py").write_text(chatter)
    Path(".numba_config.yaml").write_text("disable_jit: 1")
    for name in ("NUMBA_DISABLE_JIT", "NUMBA_DUMP_LLVM", "NUMBA_BOUNDSCHECK"):
        monkeypatch.setenv(name, "1")
    assert "104.0" in python(CALL_TINY).communicate()[0]
    (cached,) = Path("cache").iterdir()
    assert b"hello" not in cached.read_bytes()
    cached.write_bytes(cached.read_bytes()[:500])
    outputs = [run.communicate() for run in [python(CALL_TINY), python(CALL_TINY)]]
    assert all("104.0" in out for out, _ in outputs)
    assert sum("Compiling" in err for _, err in outputs) == 1


def test_runs_with_no_writable_cache(package):
    Path("cache").touch()
    out, err = python(CALL_TINY).communicate()
    assert out == "104.0\n" and "BNN_CACHE" in err


def test_an_import_that_the_cache_cannot_follow_is_refused(package):
    (package / "tiny.py").write_text(TINY.replace("bnn_kernels.tiny_scale", ".tiny_scale"))
    assert "would miss edits to bnn_kernels.tiny_scale" in python(CALL_TINY).communicate()[1]


def test_the_cache_key_follows_the_sources_that_a_library_imports_and_no_others(package, monkeypatch):
    monkeypatch.setattr(sources, "PACKAGE", str(package))
    monkeypatch.setitem(cache.LIBRARIES, "tiny", {"scaled": "tiny"})

    def matters(name):
        before = cache.fingerprint("tiny")
        with open(package / name, "a") as file:
            file.write("\n")
        return cache.fingerprint("tiny") != before

    assert all(map(matters, ["tiny.py", "tiny_scale.py", "__init__.py", "machine/build.py"]))
    assert not any(map(matters, ["prior.py", "libraries.py", "automatic/sweep.py"]))
    (package / "tiny_scale.py").write_text("from bnn_kernels.automatic import sweep")
    assert matters("automatic/sweep.py") and matters("prior.py")


def test_the_cache_key_follows_the_instruction_set(monkeypatch):
    from llvmlite import binding

    keys = set()
    monkeypatch.setattr(
        binding, "get_host_cpu_features", lambda: binding.targets.FeatureMap(avx2=True, avx512f=True, avx512vl=True)
    )
    for setting, tile in (("", ""), ("0", "8"), ("1", ""), ("1", "8")):
        monkeypatch.setenv("BNN_NO_AVX512", setting)
        monkeypatch.setenv("BNN_TILE", tile)
        keys.add(cache.fingerprint("descent"))
    assert len(keys) == 3


def mixture_arguments(**changes):
    lanes = {name: np.ones(8) for name in ("centres", "widths", "shares")}
    results = {name: np.zeros(8) for name in ("at", "below", "density")}
    return (lanes | {"degrees": 0, "count": 1, "vectors": 1} | results | changes).values()


FAR_APART = """
import ctypes, mmap, numpy
from bnn_kernels.machine import library

code = library.compiled("network")
library.compiled = lambda *_: code
libc = ctypes.CDLL(None)
libc.mmap.restype = ctypes.c_void_p

def reserve(size):
    return libc.mmap(None, ctypes.c_size_t(size), 0, mmap.MAP_PRIVATE | mmap.MAP_ANONYMOUS, -1, ctypes.c_long(0))

# Fill every gap, and leave holes that take the constants but not the code, 8 GB above the next free address.
top = reserve(2**33) + 2**33
while reserve(mmap.PAGESIZE) >= top:
    pass
for hole in range(1, 200):
    libc.munmap(ctypes.c_void_p(top - hole * 2**16), ctypes.c_size_t(2**14))
ones, below = numpy.ones(8), numpy.zeros(8)
library.call("mixture_distribution", ones, ones, ones, 0, 1, 1, ones, below, numpy.zeros(8))
print(round(below[0], 6))
"""


def test_links_when_small_and_large_mappings_land_far_apart():
    assert python(FAR_APART).communicate()[0] == "0.5\n"


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"at": np.zeros(8, np.float32)}, "points of mixture_distribution: .* float64, not of float32"),
        ({"at": np.zeros(8, ">f8")}, "not of >f8"),
        ({"at": np.zeros(16)[::2]}, "C-contiguous"),
        ({"at": np.zeros((4, 2)).T}, "C-contiguous"),
        ({"at": 0}, "not int"),
        ({"degrees": 0.0}, "degrees of mixture_distribution"),
        ({"more": 1}, "takes 9 arguments, not 10"),
    ],
)
def test_a_call_with_the_wrong_kind_of_argument_is_refused(change, message):
    with pytest.raises(TypeError, match=message):
        call("mixture_distribution", *mixture_arguments(**change))


def test_a_struct_takes_only_what_its_fields_declare():
    for wrong in (np.zeros(4, np.float32), np.zeros(8)[::2], [0.0]):
        with pytest.raises(TypeError, match=r"Batch\.weights"):
            Batch(weights=wrong)
    with pytest.raises(TypeError, match="not SinglePass"):
        records.Model(exact=records.SinglePass())
    with pytest.raises(TypeError, match="not Link"):
        records.Network(hidden=[records.Link()])
    with pytest.raises(TypeError, match="not Batch"):
        call("generate", Batch(), 1, 1, 1)


def test_only_the_machinery_imports_numba():
    root = Path(__file__).resolve().parents[2]
    paths = [path for folder in ("bnn_cli", "kernels") for path in (root / folder).rglob("*.py")]
    users = {path.parent for path in paths if re.search(r"(?m)^ *(from|import) (numba|llvmlite)", path.read_text())}
    assert users == {root / "kernels/bnn_kernels/machine"}


def test_ctrl_c_ends_an_endless_iteration(bnn):
    start(bnn, iterations=1)
    bnn("mc-spec log heatbath hybrid 1000000000000 0.1")
    run = subprocess.Popen([*BNN, "net-mc", "log", "2"], stderr=subprocess.DEVNULL)
    while not os.path.exists(".log.lock"):
        time.sleep(0.01)
    time.sleep(0.7)
    run.send_signal(signal.SIGINT)
    assert run.wait(60) == 130
    assert len(draws_in("log")) == 2
