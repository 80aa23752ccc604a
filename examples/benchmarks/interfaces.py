"""Commands through a shell, `bnn run` and make, at a usual size and at ten times that, on data from a fresh seed.

interfaces.py [WORD ...] times only the lines that hold one of the words.
"""

import re
import shlex
import sys
import time
from pathlib import Path

import numpy as np
from harness import BNN, measure, scratch, together

SERIES = "--x age --y size --by plot"
FORECAST = f"forecast stands.csv {SERIES}"
NETWORK = ["net-spec LOG 1 4 1 / ih=1:4 bh=1:4 ho=x1:4 bo=1", "model-spec LOG real 1:8", "data-spec LOG 1 1 / few ."]
TEMPERING = ["mc-temp-sched LOG 0.3:3", "mc-spec LOG sample-sigmas heatbath hybrid 10 0.3 rand-dir sim-temp"]


def jobs(scale):
    """Each line to time, with those that prepare for it. Later lines read what earlier ones wrote."""
    draws = 20_000 * scale
    yield f"{FORECAST} --at 40..50 -o forecast.csv"
    yield f"{FORECAST} --at 40,50 --quantiles 0.1,0.9 --increment -o out.csv"
    yield f"{FORECAST} --at 40,50 --total sum -o out.csv"
    yield f"{FORECAST} --at 40 --with soil --contrast soil -o out.csv"
    yield f"{FORECAST} --reach 300 -o out.csv"
    yield f"{FORECAST} --at 40 --draws draws.csv -o out.csv"
    yield f"{FORECAST} --at 40 --log forecast.h5 -o out.csv"
    yield f"{FORECAST} --at 40,45 -o out.xlsx"
    yield f"surprises forecast.csv later.csv {SERIES} -o out.csv"
    yield f"backtest stands.csv {SERIES} --holdout 3 --methods committee,trend"
    yield f"curve stands.csv {SERIES} --model richards --at 40 -o out.csv"
    yield "fit table.csv --x a,b,c,d,kind --y size -o fit.h5"
    yield "predict fit.h5 --at-file table.csv -o out.csv"
    yield "score table.csv --log fit.h5"
    yield "score table.csv --x a,b,c,d,kind --y size --folds 2 --hidden 0"
    yield "plot effect fit.h5 --x a --format csv"
    yield "plot relevance fit.h5 --format csv"
    yield "log-likelihood fit.h5"
    yield "fit table.csv --x a,b,c,d --y count -o count.h5"
    yield "predict count.h5 --at-file table.csv -o out.csv"
    yield "fit table.csv --x a,b,c,d --y years --event died -o life.h5"
    yield "predict life.h5 --at-file table.csv --times 1,2 -o out.csv"
    yield "plot fit life.h5 -o life.png"
    yield f"net-rej bnn.log {draws}", NETWORK
    yield f"net-mc bnn.log {draws}", [*NETWORK, "mc-spec LOG sample-sigmas slice-1 2"]
    yield f"net-mc bnn.log {draws + 1}", [*NETWORK, *TEMPERING]
    yield "mc-temp-filter bnn.log cold.h5"
    yield "log-append cold.h5 1: bnn.log", NETWORK
    yield f"grid 0:{draws}%1 1:5%1"
    yield "calc 1+1"


def write_data(scale, random):
    ages = np.append(np.sort(random.choice(np.arange(3, 38), 12, replace=False)), [40, 45])
    plots = np.arange(100 * scale)[:, None]
    top, rate = random.lognormal(5.8, 0.2, plots.shape) * (1 + plots % 2 / 5), random.uniform(0.04, 0.12, plots.shape)
    sizes = top * np.exp(-3 * np.exp(-rate * ages)) * random.lognormal(0, 0.01, (len(plots), len(ages)))
    rows = np.reshape(np.broadcast_arrays(plots, ages, sizes, plots % 2), (4, -1)).T
    for name, chosen in (("stands.csv", rows[rows[:, 1] < 40]), ("later.csv", rows)):
        np.savetxt(name, chosen, "%d,%d,%.1f,soil %d", header="plot,age,size,soil", comments="")
    x, kinds = random.normal(size=(500 * scale, 4)), random.integers(3, size=500 * scale)
    signal = np.sin(x @ random.normal(size=4)) + x[:, 0] * x[:, 1] / 3
    lives = random.exponential(np.exp(signal))
    sizes, counts = signal + kinds + random.normal(0, 0.3, len(x)), random.poisson(3 * np.exp(signal))
    np.savetxt(
        "table.csv",
        np.column_stack([x, kinds, sizes, counts, lives.clip(0.001, 3), lives < 3]),
        "%.3f,%.3f,%.3f,%.3f,kind %d,%.3f,%d,%.3f,%d",
        header="a,b,c,d,kind,size,count,years,died",
        comments="",
    )
    np.savetxt("few", random.normal(0, 0.5, (3, 2)), "%.3f")


def timed(line, before):
    Path("Makefile").write_text(f"all:\n\t{BNN} {line}\n")
    ways = [([BNN, "run", "-"], line), (["make"], None), ([BNN, *shlex.split(line)], None)]
    for command, stdin in (ways[0], *ways):
        for log in re.findall(r"(?:-o|--at 40 --log|filter bnn.log) (\S+\.h5)", line):  # Or it would be resumed.
            Path(log).unlink(missing_ok=True)
        if before:
            Path("bnn.log").unlink(missing_ok=True)
            together(before)
        seconds, megabytes, _ = measure(command, stdin)
        yield seconds
    yield megabytes


if __name__ == "__main__":
    seed, results = int(time.time()) % 10_000, {}
    with scratch():
        for scale in (1, 10):
            write_data(scale, np.random.default_rng(seed))
            for number, job in enumerate(jobs(scale)):
                line, before = (job, ()) if isinstance(job, str) else job
                if not sys.argv[1:] or any(word in line for word in sys.argv[1:]):
                    _, *figures = timed(line, before)  # The first run may compile.
                    results.setdefault(number, [line]).extend(figures)
    print(f"Seed {seed}: 100 series, 500 rows or 20,000 draws, and then ten times as many.")
    print("   run   make  shell     MB " * 2)
    for line, *figures in results.values():
        print(("{:6.2f} {:6.2f} {:6.2f} {:6.0f} " * 2).format(*figures), line.replace(f" {SERIES}", ""))
