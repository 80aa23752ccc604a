import json
import time
from pathlib import Path

import numpy as np
import pytest

from bnn_cli.inference.diagnostics import settling
from bnn_cli.inference.samplers import running
from bnn_cli.log.reader import Log
from bnn_cli.workflows import fitting
from tables_to_fit import predicted, write

RANDOM = np.random.default_rng(0)
X = np.linspace(0, 10, 24)
Y = 50 + 20 * np.sin(X / 2) + RANDOM.normal(size=24)


def test_regression_in_the_users_units_whatever_they_are(bnn):
    write(age=X, size=Y)
    bnn("fit data.csv --x AGE --y size -o a.h5")
    rows = predicted(bnn, "a.h5 --at 3,7")
    assert list(rows[0]) == ["age", "mean", "sd", "median", "lower", "upper"]
    for row, truth in zip(rows, 50 + 20 * np.sin([1.5, 3.5]), strict=True):
        assert float(row["mean"]) == pytest.approx(truth, abs=1.5)
        assert 2.5 < float(row["upper"]) - float(row["lower"]) < 7
    write(age=X * 1e-7, size=Y * 1e10 - 3e11)
    bnn("fit data.csv --y size -o b.h5 --jobs 2")
    (scaled,) = predicted(bnn, "b.h5 --at 3e-7")
    assert (float(scaled["upper"]) + 3e11) / 1e10 == pytest.approx(float(rows[0]["upper"]), rel=1e-9)


def test_text_inputs_dates_and_constants(bnn):
    site, day = np.resize(["wet", "=dry", "sand"], 24), np.datetime64("2020-01-01") + np.arange(24) * 10
    write(site=site, day=day, same=np.ones(24), size=10 * (site == "wet") + np.arange(24) + RANDOM.normal(size=24) / 4)
    assert "'same', which is constant" in bnn("fit data.csv --y size -o log --hidden 0").err
    write("at.csv", DAY=["2020-01-31"] * 2, site=["wet", "=dry"])
    rows = predicted(bnn, "log --at-file at.csv")
    assert [(row["site"], row["day"], round(float(row["mean"]))) for row in rows] == [
        ("wet", "2020-01-31", 13),
        ("'=dry", "2020-01-31", 3),
    ]
    assert predicted(bnn, "log --at wet,2020-01-31 --at =dry,2020-01-31") == rows
    assert "site,day" in bnn("predict log --at wet", 2).err


@pytest.mark.parametrize("labels", [["no", "yes"], [1, 2], ["low", "mid", "top"]])
def test_classifiers_answer_in_labels(bnn, labels):
    x = np.linspace(0, 1, 30, endpoint=False)
    write(x=x, kind=np.array(labels)[(x * len(labels) + 1e-9).astype(int)])
    bnn("fit data.csv --y kind -o log --hidden 4 --prior ho=3")
    rows = predicted(bnn, "log --at 0.05,0.95")
    assert [row["likeliest"] for row in rows] == [str(labels[0]), str(labels[-1])]
    assert float(rows[0][f"p_{labels[0]}"]) > 0.8
    assert sum(float(rows[1][f"p_{label}"]) for label in labels) == pytest.approx(1)


def test_running_out_of_time_keeps_what_it_has_and_goes_on(bnn):
    write(age=X, size=Y)
    bnn("fit data.csv --y size -o whole")
    for _ in range(2):
        message = bnn("fit data.csv --y size -o log --max-time 0", 3).err.splitlines()[-1]
        assert "--max-time" in message and "no draws yet" in message and "predict" not in message
        assert len(predicted(bnn, "log --at 3")) == 1
    bnn("fit data.csv --y size -o log")
    assert predicted(bnn, "log --at 3") == predicted(bnn, "whole --at 3")
    finished = Path("log").read_bytes()
    bnn("fit data.csv --y size -o log")
    assert Path("log").read_bytes() == finished and not Path("log.1").exists()
    assert "log.1" in bnn("fit data.csv --y size -o log --noise 0.1:1::4 --prior bo=- --max-time 0", 3).err
    with Log("log") as log:
        assert str(log.header.model) == "real 0.1:1::4" and "bo" not in str(log.header.network)


def test_compiling_does_not_count_against_the_time_limit(bnn, monkeypatch):
    write(age=X, size=Y)
    clock, load, compiling = time.monotonic, running.load, []
    monkeypatch.setattr(running, "load", lambda *entry: compiling.append(1000) or load(*entry))
    monkeypatch.setattr(time, "monotonic", lambda: clock() + sum(compiling))
    bnn("fit data.csv --y size -o log --hidden 0 --max-time 500")
    assert sum(compiling) > 500


def test_ranges_and_quantiles_in_predict(bnn):
    write(age=X, size=Y)
    bnn("fit data.csv --y size -o log --hidden 0")
    rows = predicted(bnn, "log --at 1..5,9 --step 2 --quantiles 0.025")
    assert [float(row["age"]) for row in rows] == [1, 3, 5, 9] and list(rows[0])[-1] == "q0.025"
    assert [float(row["q0.025"]) for row in rows] == pytest.approx([float(row["lower"]) for row in rows])


@pytest.mark.parametrize(
    ("columns", "arguments", "status", "message"),
    [
        ({"x": [1], "y": [2]}, "", 1, "needs 3"),
        ({"x": X, "y": X * 0}, "", 1, "nothing to predict"),
        ({"x": X * 0, "y": Y}, "", 1, "'x' is constant"),
        ({"x": [f"id{k}" for k in range(24)], "y": Y}, "", 1, "looks like an ID"),
        ({"x": X, "y": Y}, "--x z", 2, "Its columns are"),
        ({"x": X, "y": Y}, "--x y", 2, "no column twice"),
        ({"x": X, "y": Y}, "--model binary", 1, "needs 2"),
        ({"x": X, "y": Y}, "--model count", 1, "line 2, column y"),
        ({"x": X, "y": Y - 60}, "--scale log", 1, "has no log"),
        ({"x": X, "y": Y > 60}, "--spread varying", 2, "for a real model"),
        ({"x": X, "y": Y}, "--prior ih=-1", 2, "bad prior"),
        ({"x": X, "y": Y}, "-o data.csv", 2, "also an input"),
    ],
)
def test_mistakes_write_nothing(bnn, columns, arguments, status, message):
    write(**columns)
    assert message in bnn(f"fit data.csv --y y -o log {arguments}", status).err
    assert not Path("log").exists()


def test_the_summary_tells_settled_from_converged(bnn):
    write(age=X, size=Y)
    (first,) = json.loads(bnn("fit data.csv --y size -o log --format json").out)
    assert list(first)[:5] == ["log", "converged", "draws", "worst_r_hat", "least_ess"]
    assert first["settled"] and 0 < first["mean_error"] < first["interval_error"]
    assert bnn("diagnose log", None).status == (0 if first["converged"] else 3)
    assert bnn("predict log --at 3").err == ""
    (second,) = json.loads(bnn("fit data.csv --y size -o log --until converged --format json").out)
    assert second["converged"] and second["worst_r_hat"] <= 1.01 and second["draws"] >= first["draws"]
    bnn("diagnose log")
    assert not Path("log.1").exists()


def test_a_spent_budget_exits_3_and_the_same_command_goes_on(bnn, monkeypatch):
    write(age=X, size=Y)
    monkeypatch.setattr(settling, "MOST_MEAN_ERROR", 1e-6)
    monkeypatch.setattr(fitting, "BUDGET_SECONDS", 0)
    monkeypatch.setattr(fitting, "LEAST_BUDGET_DRAWS", 1)
    runs = [bnn("fit data.csv --y size -o log --hidden 0 --format json", 3) for _ in range(2)]
    assert all("not settled" in run.err and "same command" in run.err for run in runs)
    first, second = (json.loads(run.out)[0]["draws"] for run in runs)
    assert second > first and not Path("log.1").exists()


def test_work_that_outlasts_the_time_limit_is_abandoned(bnn, monkeypatch):
    write(age=X, size=Y)
    monkeypatch.setattr(running, "GRACE_SECONDS", 0)
    assert "no draws yet" in bnn("fit data.csv --y size -o log --hidden 300,300 --max-time 0", 3).err
    assert "holds no networks" in bnn("predict log --at 3", 2).err


def test_a_log_from_the_first_release_predicts_as_it_did(bnn):
    fixtures = Path(__file__).parent / "fixtures"
    rows = predicted(bnn, f"{fixtures}/first_release_fit.h5 --at 3,wet --at 500,dry")
    with open(fixtures / "first_release_fit.json") as file:
        for row, expected in zip(rows, json.load(file), strict=True):
            assert list(row) == list(expected) and row.pop("site") == expected.pop("site")
            assert {name: float(value) for name, value in row.items()} == pytest.approx(expected, rel=1e-9)
