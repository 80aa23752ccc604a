"""The thesis's run for one plot, start-up, compilation and memory."""

import os
import sys
from pathlib import Path
from statistics import median

import numpy as np
from harness import (
    BNN,
    FIRST_PHASE,
    THESIS_SAMPLER,
    THESIS_SPECS,
    cct_plots,
    measure,
    scratch,
    separately,
    start,
    together,
    words,
)

RECIPE = [*THESIS_SPECS, *FIRST_PHASE, THESIS_SAMPLER, "net-mc LOG 1000", "net-pred itnr LOG 101:"]


def afresh(tool, lines):
    Path(f"{tool}.log").unlink(missing_ok=True)
    return separately(tool, lines)


def whole_runs():
    for title, lines in (("means", RECIPE), ("means and quantiles", [*RECIPE[:-1], "net-pred itnqr LOG 101:"])):
        times = [(start("fbm", lines), start("bnn", lines), afresh("bnn", lines)) for _ in range(5)]
        fbm, run, shell = np.median(times, axis=0)
        print(
            f"One plot, {title}: fbm {fbm:.2f} s; bnn run {run:.2f} s ({fbm / run:.1f}× faster); separate commands "
            f"{shell:.2f} s ({shell / fbm:.2f} of fbm's time)"
        )


def start_up():
    commands = {"import h5py": [sys.executable, "-c", "import h5py"], "bnn --help": [BNN, "--help"]}
    commands |= {line.split()[0]: words("bnn", line) for line in (*THESIS_SPECS, *FIRST_PHASE[:2], "log-last LOG")}
    times = {name: [] for name in commands}
    for _ in range(15):
        Path("bnn.log").unlink()
        for name, command in commands.items():
            times[name].append(measure(command)[0])
    for name, seconds in times.items():
        print(f"{name:12} {median(seconds) * 1e3:4.0f} ms  {median(seconds) / median(times['import h5py']):.2f}")


def memory():
    for draws in (1000, 100_000):
        Path("bnn.log").unlink()
        seconds, megabytes, _ = together([*RECIPE[:-2], f"net-mc LOG {draws}", f"{RECIPE[-1]} --sd --interval 0.95"])
        print(f"{draws:,} draws, with intervals: {seconds:.1f} s, {megabytes:.0f} MB")


def first_use():
    os.environ["BNN_CACHE"] = "empty-cache"
    print(f"First use, with compilation: {start('bnn', RECIPE):.1f} s")
    print(f"First use of auto after that: {start('bnn', [*THESIS_SPECS, 'mc-spec LOG auto', 'net-mc LOG 1']):.1f} s")


if __name__ == "__main__":
    with scratch():
        np.savetxt("plot", cct_plots()["2"], fmt="%g")
        for _ in range(12):  # Enough to have the inner loop shaped.
            start("bnn", RECIPE)
        whole_runs()
        start_up()
        memory()
        first_use()
