"""Running compiled loops: within a time limit, on several cores, and so that Ctrl-C still works."""

import math
import threading
import time
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import Protocol, TypeVar

from bnn_cli.specs.network import NetSpec
from bnn_kernels.machine.library import load
from bnn_kernels.records import CONFIGURED

GRACE_SECONDS = 1.5


class Stoppable(Protocol):
    def stop(self) -> None: ...


Item = TypeVar("Item", bound=Stoppable)
Outcome = TypeVar("Outcome")


class OutOfTimeError(Exception):
    """The items were stopped, and are of no further use."""


def map_interruptibly(
    task: Callable[[Item], Outcome], items: Sequence[Item], jobs: int = 1, deadline: float = math.inf
) -> list[Outcome]:
    """Apply `task` to each item on `jobs` threads, which kernels let share cores. This one waits for Ctrl-C.

    Work that is still going on `GRACE_SECONDS` after the deadline is abandoned.
    """
    patience = max(0.0, deadline + GRACE_SECONDS - time.monotonic())
    with ThreadPoolExecutor(jobs) as pool:
        try:
            return list(pool.map(task, items, timeout=patience if patience < threading.TIMEOUT_MAX else None))
        except TimeoutError:
            for item in items:
                item.stop()
            raise OutOfTimeError from None
        except BaseException:
            for item in items:
                item.stop()
            raise


def load_kernels(network: NetSpec | None, *entries: str) -> float:
    """Return the seconds that it took. They may include compiling, which must not count against a time limit."""
    began, variant = time.monotonic(), CONFIGURED if network and network.configurations else ""
    pool = ThreadPoolExecutor()  # Libraries compile side by side, and Ctrl-C does not wait for them.
    list(pool.map(lambda entry: load(entry, variant), ("evaluate", *entries)))
    pool.shutdown()
    return time.monotonic() - began
