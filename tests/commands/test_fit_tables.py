"""`fit` and `predict` on tables as people have them, and on targets that are not Gaussian."""

import json
from pathlib import Path

import numpy as np
import pytest
from scipy import stats

from bnn_cli.inference.samplers.automatic import effort
from bnn_cli.log.reader import Log
from bnn_cli.specs.network_grammar import parse_network
from tables_to_fit import column, predicted, write

AWKWARD = Path(__file__).parents[1] / "tables" / "awkward"


@pytest.fixture(autouse=True)
def brief_sampling(monkeypatch):
    monkeypatch.setattr(effort, "MOST_SECONDS", 0.4)


@pytest.fixture
def random():
    return np.random.default_rng(0)


def test_a_skewed_target_keeps_its_mean_at_any_number_of_rows(bnn):
    lines = (AWKWARD / "skewed_200.csv").read_text().splitlines()
    for rows in (199, 200):
        Path("data.csv").write_text("\n".join(lines[: rows + 1]))
        assert "--scale log" in bnn("fit data.csv --y y -o log --force").err
        assert column(predicted(bnn, "log"), "mean").mean() == pytest.approx(5.6, abs=0.3)
        assert column(predicted(bnn, "log --at 9"), "mean") == pytest.approx(10, abs=1.2)


def test_intervals_grow_with_the_target(bnn):
    bnn(f"fit {AWKWARD}/spread_grows.csv --y mass_g -o log")
    rows = predicted(bnn, "log --at 18,68")
    assert column(rows, "lower") == pytest.approx([44, 2372], rel=0.07)
    assert column(rows, "upper") == pytest.approx([63, 3376], rel=0.07)


def test_notes_and_ids_cost_no_rows(bnn):
    notes = bnn(f"fit {AWKWARD}/notes_and_ids.csv --y height -o log").err
    assert "Fitting 60 rows" in notes and "left out the input 'tag'" in notes and "Inputs: dbh" in notes
    (row,) = predicted(bnn, f"log --at-file {AWKWARD}/notes_and_ids_new.csv")
    assert float(row["mean"]) == pytest.approx(21.0, abs=0.5) and row["tag"] == "T900"


def test_noise_that_varies_with_an_input_that_leaves_the_mean_alone(bnn, random):
    a, b = random.uniform(-1, 1, (2, 400))
    write(a=a, b=b, y=a + 0.3 * np.exp(1.2 * b) * random.normal(size=400))
    assert "--spread varying" in bnn("fit data.csv --y y -o log").err
    sds = column(predicted(bnn, "log --at 0,-0.8 --at 0,0.8"), "sd")
    assert sds == pytest.approx(0.3 * np.exp([-0.96, 0.96]), rel=0.25)
    assert "--spread constant" in bnn("net-laplace log", 2).err
    bnn("net-tbl tnb log")


def test_outliers_do_not_widen_every_interval(bnn, random):
    x = random.normal(size=150)
    write(x=x, y=x + 0.1 * random.normal(size=150) + np.resize([6, *[0] * 24, -6, *[0] * 24], 150))
    assert "t noise" in bnn("fit data.csv --y y -o log").err
    (row,) = predicted(bnn, "log --at 1")
    assert 0.6 < float(row["lower"]) < 1 < float(row["upper"]) < 1.4


def test_overdispersed_counts(bnn, random):
    x = random.uniform(-1, 1, 400)
    write(x=x, y=random.poisson(np.exp(0.5 + x) * random.gamma(2, 0.5, 400)))
    assert "--model count" in bnn("fit data.csv --y y -o log").err
    rows, truth = predicted(bnn, "log --at -0.5,0.5"), stats.nbinom(2, 2 / (2 + np.exp([0, 1])))
    assert column(rows, "mean") == pytest.approx(truth.mean(), rel=0.2)
    assert column(rows, "sd") == pytest.approx(truth.std(), rel=0.2)
    assert list(column(rows, "lower")) == [0, 0] and column(rows, "upper") == pytest.approx(truth.ppf(0.975), abs=1)


def test_a_signal_in_the_small_differences_of_collinear_inputs(bnn, random):
    level, signal, bands = *random.normal(size=(2, 80, 1)), np.linspace(0, 3, 30)
    spectra = level + 0.002 * signal * np.cos(bands) + 1e-5 * random.normal(size=(80, 30))
    for path, rows in (("data.csv", slice(60)), ("new.csv", slice(60, None))):
        write(path, **{f"b{k}": spectra[rows, k] for k in range(30)}, y=signal[rows, 0])
    assert "components of the nearly collinear" in bnn("fit data.csv --y y -o log").err
    assert column(predicted(bnn, "log --at-file new.csv"), "mean") == pytest.approx(signal[60:, 0], abs=0.1)
    assert bnn("plot relevance log --format csv").out.splitlines()[1].startswith("b0 to b29,")
    assert len(bnn("net-pred inb log / new.csv").out.splitlines()) == 20


@pytest.mark.parametrize(
    ("name", "values", "is_used"),
    [
        ("Id", np.arange(40) * 17 + 100, False),
        ("Unnamed: 0", np.arange(40), False),
        ("X", np.arange(40)[::-1], False),
        ("specimen", np.arange(40) * 7 % 40, False),
        ("code", [f"A{k}" for k in range(40)], False),
        ("year", np.arange(1980, 2020), True),
        ("income", np.arange(40) ** 2, True),
        ("plot_id", np.arange(40) % 4, True),
    ],
)
def test_columns_that_only_identify_rows_are_left_out(bnn, random, name, values, is_used):
    write(**{name: values, "a": random.normal(size=40), "y": random.normal(size=40)})
    assert (f"left out the input {name!r}" in bnn("fit data.csv --y y -o log --max-time 0", 3).err) != is_used
    with Log("log") as log:
        assert (name in {each.name for each in log.data.inputs}) == is_used
    if name == "Id":
        assert "Inputs: Id, a" in bnn("fit data.csv --x Id,a --y y -o log --max-time 0", 3).err


def test_gaps_unseen_levels_and_far_inputs(bnn, random):
    a, b, site = *random.uniform(0, 1, (2, 120)), np.resize(["dry", "wet", "NA"], 120)
    is_blank = np.arange(120) % 5 == 0
    y = 4 * np.where(is_blank, 2, a) + 3 * b + 2 * (site == "wet") + 0.1 * random.normal(size=120) - 5
    write(a=np.where(is_blank, "", a), b=b, site=site, y=y)
    assert "Fitting 120 rows" in bnn("fit data.csv --y y -o log").err
    write(
        "at.csv",
        tag=["007", "8", "9", "10", "11", "12"],
        a=[0.5, "", 0.5, 0.5, 0.5, 0.5],
        b=[0.5, 0.5, "", 0.5, 0.5, 9],
        site=["dry", "dry", "dry", "", "clay", "dry"],
        mean=[1.5, 2, 3, 4, 5, ""],
    )
    done = bnn("predict log --at-file at.csv --format json")
    rows = json.loads(done.out)
    assert list(rows[0]) == ["a", "b", "site", "mean", "sd", "median", "lower", "upper", "tag", "mean_"]
    assert [(row["tag"], row["site"], row["mean_"]) for row in rows][::4] == [("007", "dry", 1.5), ("11", "clay", 5)]
    assert column(rows, "mean")[:4] == pytest.approx([-1.5, 4.5, -1.5, -1.5], abs=0.4)
    sds = column(rows, "sd")
    assert (sds[[0, 1, 3]] < 0.2).all() and (sds[[2, 4, 5]] > 0.5).all()
    assert rows[5]["lower"] < 24 < rows[5]["upper"]
    for caution in ("a missing value in b (line 4)", "'clay' in site (line 6)", "range: b (line 7)"):
        assert caution in done.err
    for kind in ("fit", "prior", "relevance", "effect --x a"):
        bnn(f"plot {kind} log -o picture.png")


def test_a_classifier_is_less_sure_far_from_its_data(bnn):
    x = np.linspace(0, 1, 40)
    write(x=x, kind=np.where(x + 0.1 * np.sin(40 * x) > 0.5, "b", "a"))
    bnn("fit data.csv --y kind -o log")
    near, far = column(predicted(bnn, "log --at 1,30"), "p_b")
    assert near > 0.95 and 0.5 < far < 0.85


def test_a_heap_of_zeros_keeps_the_mean_and_a_floor(bnn, random):
    x = random.uniform(size=600)
    write(x=x, y=(random.uniform(size=600) < 0.1 + 0.5 * x) * random.gamma(4, 5, 600))
    assert "--spread constant" in bnn("fit data.csv --y y -o log").err
    rows = predicted(bnn, "log --at 0.5")
    assert column(rows, "mean") == pytest.approx(7, rel=0.2) and column(rows, "lower") == 0


@pytest.mark.parametrize(("units", "cases", "chains"), [(16, 300, 8), (24, 300, 16), (24, 5000, 16), (24, 100_000, 4)])
def test_the_usual_width_gets_more_chains_unless_a_gradient_is_costly(units, cases, chains):
    network = parse_network(f"12 {units} 1 / ih=1 bh=1 ho=1 bo=1".split())
    assert effort.suited_effort(network, cases).chains == chains
