"""Time for one leapfrog step, beside fbm's. Usage: leapfrog.py [small] [large] [SEED for the random shapes]"""

import itertools
import os
import subprocess
import sys
import time

import numpy as np
from harness import FIRST_PHASE, THESIS_PRIORS, geometric_mean, scratch, separately, start, write_cases

SECONDS = 0.7
SMALL = [(15, 1, 8), (100, 1, 8), (7, 1, 3), (17, 1, 9), (20, 3, 5), (33, 7, 13), (50, 2, 20), (150, 5, 11)]
FEW_CASES = [(8, 2, 32), (5, 3, 64), (3, 2, 50), (9, 1, 40)]


def step_seconds(tool, specs, operations, steps):
    """A long run less one that only starts up, over its steps. An earlier one pays for shaping the inner loop."""
    start(tool, [*specs, f"mc-spec LOG {operations}"])
    idle, done, count = min(separately(tool, [f"net-mc LOG {last}"]) for last in (2, 3)), 3, 2
    while (seconds := separately(tool, [f"net-mc LOG {done + count}"]) - idle) < SECONDS:
        done, count = done + count, int(count * min(20, 1.3 * SECONDS / max(seconds, 0.02))) + 1
    seconds = min(seconds, separately(tool, [f"net-mc LOG {done + 2 * count}"]) - idle)
    return seconds / ((count - 1) * steps)


def small_networks():
    print("cases  network     fbm ns   bnn ns  ratio   (sample-sigmas heatbath hybrid 1000:10 0.4)")
    for cases, inputs, units in SMALL + FEW_CASES:
        specs = [f"net-spec LOG {inputs} {units} 1 / {THESIS_PRIORS}", "model-spec LOG real 0.05:0.5"]
        specs += [f"data-spec LOG {write_cases(cases, inputs)[0]} / data .", *FIRST_PHASE]
        fbm, bnn = (
            step_seconds(tool, specs, "sample-sigmas heatbath hybrid 1000:10 0.4", 1000) for tool in ("fbm", "bnn")
        )
        print(f"{cases:5}  {f'{inputs}-{units}-1':9} {fbm * 1e9:8.0f} {bnn * 1e9:8.0f} {fbm / bnn:6.1f}", flush=True)


def sgemm_rate():
    """In a fresh process, free of any setting that holds OpenBLAS below its best."""
    environment = {name: value for name, value in os.environ.items() if not name.startswith("OPENBLAS")}
    setup = "import numpy, timeit; a = numpy.ones((1500, 1500), 'f4')"
    command = [sys.executable, "-c", f"{setup}; print(min(timeit.repeat(lambda: a @ a, number=1)))"]
    return 2 * 1500**3 / float(subprocess.check_output(command, env=environment | {"OPENBLAS_NUM_THREADS": "1"}))


def large_networks(seed):
    def between(low, high):
        return round(np.exp(random.uniform(np.log(low), np.log(high))))

    random, peak, ratios = np.random.default_rng(seed), sgemm_rate(), []
    shapes = [
        (between(300, 10_000), between(2, 30), [between(10, 100) for _ in range(random.integers(1, 4))], model)
        for model in ("real", "binary", "class") * 4
    ]
    print(f"\nShapes from seed {seed}, then the widest. sgemm runs at {peak / 1e9:.0f} GFLOP/s.")
    print("cases  network          model    fbm µs   bnn µs  ratio  of sgemm  ratio with windows of 10")
    for cases, inputs, hidden, model in [*shapes, (5000, 30, [100, 100, 100], "real")]:
        counts, outputs = write_cases(cases, inputs, model)
        sizes = [inputs, *hidden, outputs]
        priors = " ".join(f"{'hh' if k else 'ih'}{k}=x1:2 bh{k}=0.5:2" for k in range(len(hidden)))
        specs = [f"net-spec LOG {' '.join(map(str, sizes))} / {priors} ho=x1:2 bo=1"]
        specs += [f"model-spec LOG {model} {'0.3:2' * (model == 'real')}", f"data-spec LOG {counts} / data ."]
        specs += ["net-gen LOG fix rand", "mc-spec LOG heatbath hybrid 5 0.1", "net-mc LOG 1"]
        (fbm, bnn), windowed = (
            [step_seconds(tool, specs, f"heatbath hybrid {steps} 0.1", 100) for tool in ("fbm", "bnn")]
            for steps in ("100", "100:10")
        )
        operations = cases * (6 * sum(a * b for a, b in itertools.pairwise(sizes)) - 2 * inputs * hidden[0])
        ratios.append((fbm / bnn, windowed[0] / windowed[1]))
        print(
            f"{cases:5}  {'-'.join(map(str, sizes)):16} {model:6} {fbm * 1e6:8.0f} {bnn * 1e6:8.1f} {fbm / bnn:6.1f}"
            f" {operations / bnn / peak:9.0%} {ratios[-1][1]:6.1f}",
            flush=True,
        )
    for name, column in zip(("without", "with"), np.transpose(ratios[:-1]), strict=True):
        print(f"Random shapes {name} windows: geometric mean {geometric_mean(column):.1f}, least {min(column):.1f}")


if __name__ == "__main__":
    with scratch():
        if "large" not in sys.argv:
            small_networks()
        if "small" not in sys.argv:
            large_networks(int(sys.argv[-1]) if sys.argv[-1].isdigit() else int(time.time()) % 10_000)
