"""`fit` with its defaults on real tables, beside CatBoost with its own if that is installed.

    tabular.py [tables] [converged] [splits] [sizes]

With no arguments, it runs all four parts.
"""

import csv
import json
import sys
import time
from importlib.util import find_spec
from pathlib import Path

import numpy as np
from harness import BNN, geometric_mean, measure, scratch, shared_folder

TABLES = "airquality biochemists boston carseats churn concrete credit diamonds glass hitters meats penguins"
FBM = {"yacht": (0.31, 0.62), "concrete": (4.02, -2.75)}  # RMSE and log likelihood, with chosen settings


def fresh_fit(path, target, *options):
    """Seconds, megabytes and the summary."""
    Path("fit.h5").unlink(missing_ok=True)
    seconds, megabytes, out = measure(
        [BNN, "fit", str(path), "--y", target, *options, "-o", "fit.h5", "--format", "json"]
    )
    return seconds, megabytes, json.loads(out)[0]


def scores(path):
    """The network's row from `score`."""
    return json.loads(measure([BNN, "score", str(path), "--log", "fit.h5", "--format", "json"])[2])[0]


def split_in_thirds(path):
    """Write the first two thirds to train.csv and the rest to test.csv, and return the target's name."""
    header, *lines = path.read_text().splitlines()
    for name, part in (("train", lines[: len(lines) * 2 // 3]), ("test", lines[len(lines) * 2 // 3 :])):
        Path(f"{name}.csv").write_text("\n".join([header, *part]))
    return header.split(",")[-1]


def catboost():
    """Its error and seconds, from another process so that this one stays small."""
    return json.loads(measure([sys.executable, __file__, "--catboost"])[2])


def run_catboost():
    import pandas
    from catboost import CatBoostClassifier, CatBoostRegressor

    train, test = (pandas.read_csv(f"{name}.csv") for name in ("train", "test"))
    *inputs, target = train
    texts = [name for name in train if not pandas.api.types.is_numeric_dtype(train[name])]
    train, test = (table.fillna(dict.fromkeys(texts, "")) for table in (train, test))
    kind, began = CatBoostClassifier if target in texts else CatBoostRegressor, time.perf_counter()
    model = kind(thread_count=1, verbose=0, allow_writing_files=False, cat_features=[*set(texts) - {target}])
    model.fit(train[inputs], train[target])
    seconds, known = time.perf_counter() - began, test[target].to_numpy()
    if target in texts:
        squares = np.square(model.predict_proba(test[inputs]) - (known[:, None] == model.classes_)).sum(axis=1)
    else:
        squares = np.square(model.predict(test[inputs]) - known)
    print(json.dumps([float(squares.mean()) ** 0.5, seconds]))


def tables(data):
    """The error is the RMSE, or the root of the Brier score."""
    has_catboost, times, ratios = bool(find_spec("catboost")), [], []
    print(
        f"{'':12}{'error':>9}{'covered':>9}{'seconds':>9}{'settled':>9}"
        + f"{'CatBoost':>10}{'seconds':>9}" * has_catboost
    )
    for name in TABLES.split():
        seconds, _, summary = fresh_fit("train.csv", split_in_thirds(data / f"tables/{name}.csv"))
        found = scores("test.csv")
        error = found["brier"] ** 0.5 if "brier" in found else found["error"]
        line = f"{name:12}{error:9.4g}{found['coverage']:9.0%}{seconds:9.1f}{summary['settled']!s:>9}"
        times.append(seconds)
        if has_catboost:
            theirs, their_seconds = catboost()
            line += f"{theirs:10.4g}{their_seconds:9.1f}"
            ratios.append(error / theirs)
        print(line, flush=True)
    compared = f"error {geometric_mean(ratios):.2f} of CatBoost's" if ratios else "CatBoost is not installed"
    print(f"median {np.median(times):.1f} s, longest {max(times):.1f} s; {compared}")


def converged(data):
    for name in TABLES.split():
        target = split_in_thirds(data / f"tables/{name}.csv")
        seconds, _, summary = fresh_fit("train.csv", target, "--until", "converged", "--max-time", "50")
        print(
            "{:12}{:5.1f} s, converged: {converged}, R-hat {worst_r_hat:.3f}".format(name, seconds, **summary),
            flush=True,
        )


def splits(data):
    seconds, _, _ = fresh_fit(data / "tabular/synth_tr.csv", "yc")
    print(f"Ripley: {scores(data / 'tabular/synth_te.csv')['error']:.1%} wrong, {seconds:.1f} s")
    for name, theirs in FBM.items():
        header, *lines = (data / f"tabular/{name}.csv").read_text().splitlines()
        with (data / f"tabular/{name}_splits.csv").open() as file:
            places = list(csv.DictReader(file))
        results = []
        for split in sorted({place["split"] for place in places}):
            for part in ("train", "test"):
                rows = [
                    lines[int(place["row"])] for place in places if (place["split"], place["part"]) == (split, part)
                ]
                Path(f"{part}.csv").write_text("\n".join([header, *rows]))
            (seconds, _, summary), found = fresh_fit("train.csv", "y"), scores("test.csv")
            results.append((found["error"], found["log_likelihood"], found["coverage"], seconds, summary["settled"]))
        form = "{}: RMSE {:.3f}, log likelihood {:.3f}, {:.0%} covered, {:.1f} s, {:.0%} settled (fbm: {} and {})"
        print(form.format(name, *np.mean(results, axis=0), *theirs), flush=True)


def write_friedman(path, rows, inputs, seed):
    """Friedman's (1991) function of five of the inputs, with noise of sd 1."""
    random = np.random.default_rng(seed)
    x = random.uniform(size=(rows, inputs))
    y = 10 * np.sin(np.pi * x[:, 0] * x[:, 1]) + 20 * (x[:, 2] - 0.5) ** 2 + 10 * x[:, 3] + 5 * x[:, 4]
    header = ",".join([*(f"x{k}" for k in range(inputs)), "y"])
    np.savetxt(path, np.column_stack([x, y + random.normal(size=rows)]), "%.5g", ",", header=header, comments="")


def sizes(_):
    for rows, inputs in ((30, 5), (100_000, 20)):
        write_friedman("train.csv", rows, inputs, 0)
        write_friedman("test.csv", 2000, inputs, 1)
        seconds, megabytes, summary = fresh_fit("train.csv", "y")
        found = f"settled: {summary['settled']}, RMSE {scores('test.csv')['error']:.3f} where the best is 1"
        print(f"{rows:,} rows of {inputs} inputs: {seconds:.1f} s, {megabytes:.0f} MB, {found}", flush=True)
    write_friedman("train.csv", 300, 5, 0)
    options = "--hidden 1000,1000 --max-time 3"
    print(f"{options}: {fresh_fit('train.csv', 'y', *options.split())[0]:.1f} s")


if __name__ == "__main__":
    parts = {part.__name__: part for part in (tables, converged, splits, sizes)}
    if sys.argv[1:] == ["--catboost"]:
        run_catboost()
    else:
        folder = shared_folder() / "data"
        with scratch():
            for name in sys.argv[1:] or parts:
                parts[name](folder)
