"""A saved, pickled or copied fit gives the same answers, and a bad file gets a clear error."""

import copy
import json
import pickle
import subprocess
import sys
import zipfile
from concurrent.futures import ThreadPoolExecutor
from dataclasses import is_dataclass, replace

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from pandas.testing import assert_frame_equal, assert_series_equal

import gendist
from gendist import limits
from gendist.storage import codec, names

ELSEWHERE = """
import pandas, gendist
rows = pandas.read_pickle("rows.pickle")
fits = gendist.load("fit.gendist"), pandas.read_pickle("fit.pickle")
answers = [
    (fit.quantile(rows, q=[0.1, 0.9]), fit.distribution(rows).sample(3, seed=0).numpy(), str(fit.summary()))
    for fit in fits
]
pandas.to_pickle(answers, "answers.pickle")
"""


@pytest.fixture
def saved(cost_fit, tmp_path):
    cost_fit.save(tmp_path / "fit.gendist")
    return tmp_path / "fit.gendist"


def rewrite(path, change):
    with zipfile.ZipFile(path) as archive:
        members = {name: archive.read(name) for name in archive.namelist()}
    with zipfile.ZipFile(path, "w") as archive:
        for name, data in members.items():
            archive.writestr(name, change(data.decode()) if name == "fit.json" else data)


def test_another_process_gives_the_same_answers_quietly(cost_fit, awkward, saved, tmp_path):
    rows = awkward[:40]
    rows.to_pickle(tmp_path / "rows.pickle")
    pd.to_pickle(cost_fit, tmp_path / "fit.pickle")
    run = subprocess.run([sys.executable, "-c", ELSEWHERE], cwd=tmp_path, capture_output=True, text=True)
    assert (run.returncode, run.stdout, run.stderr) == (0, "", "")
    for quantiles, draws, summary in pd.read_pickle(tmp_path / "answers.pickle"):
        assert_frame_equal(quantiles, cost_fit.quantile(rows, q=[0.1, 0.9]))
        assert_allclose(draws.T, cost_fit.sample(rows, size=3, seed=0), rtol=1e-5)
        assert summary == str(cost_fit.summary())


@pytest.mark.parametrize("name", ["joint_fit", "vector_fit"])
def test_a_joint_fit_keeps_its_class_and_its_regions(name, request, fresh, tmp_path):
    fit = request.getfixturevalue(name)
    fit.save(tmp_path / "fit")
    loaded = gendist.load(str(tmp_path / "fit"))
    assert type(loaded) is type(fit)
    assert_series_equal(loaded.outlier_pvalues(fresh[:20]), fit.outlier_pvalues(fresh[:20]))
    assert_frame_equal(loaded.history, fit.history)


def test_a_loaded_fit_asks_for_rows_and_still_judges_the_fitted_ones_out_of_fold(cost_fit, awkward, saved):
    loaded = gendist.load(saved)
    for call in (loaded.score, loaded.plot_intervals, lambda: loaded.summary(full=True)):
        with pytest.raises(ValueError, match="`data`"):
            call()
    assert_series_equal(loaded.score(awkward), cost_fit.score())
    assert loaded.plot_density().axes[0].has_data()
    assert loaded.plot_centiles("x", by="z").axes[0].has_data()


def test_the_file_is_strict_json_and_arrays_with_no_fitted_row(cost_fit, saved):
    with zipfile.ZipFile(saved) as archive:
        assert {name.split("/")[0] for name in archive.namelist()} == {"fit.json", "arrays"}
        json.loads(archive.read("fit.json"), parse_constant=pytest.fail)
        everything = b"".join(map(archive.read, archive.namelist()))
    table = cost_fit._fitted.table
    inner = np.sort(table.frame.z)[1:-1]  # The two ends are the boundary knots of bs(z).
    for value in (*table.frame.x, *inner, *table.y[table.y > 0]):
        assert np.float64(value).tobytes() not in everything
        assert repr(float(value)).encode() not in everything
    assert not any(key.tobytes() in everything for key in cost_fit._fitted.membership.keys)


def test_saving_a_loaded_fit_gives_the_same_file(saved, tmp_path):
    gendist.load(saved).save(tmp_path / "again")
    assert (tmp_path / "again").read_bytes() == saved.read_bytes()


def test_the_users_function_must_be_passed_again(class_fit, awkward, tmp_path):
    class_fit.save(tmp_path / "fit")
    with pytest.raises(ValueError, match=r"functions=\{'half': half\}"):
        gendist.load(tmp_path / "fit")
    loaded = gendist.load(tmp_path / "fit", functions={"half": lambda x: x / 2})
    assert_frame_equal(loaded.predict_proba(awkward[:9]), class_fit.predict_proba(awkward[:9]))


@pytest.mark.parametrize("share", [0, 0.0001, 0.5, 0.9999])
def test_a_truncated_file_is_called_so(saved, share):
    saved.write_bytes(saved.read_bytes()[: int(share * saved.stat().st_size)])
    with pytest.raises(ValueError, match="truncated"):
        gendist.load(saved)


def test_a_changed_byte_is_noticed(saved):
    data = bytearray(saved.read_bytes())
    data[len(data) // 2] ^= 1
    saved.write_bytes(data)
    with pytest.raises(ValueError, match="damaged"):
        gendist.load(saved)


@pytest.mark.parametrize(
    "write",
    [lambda file: pickle.dump({}, file), lambda file: np.savez(file, x=[1]), lambda file: file.write(b"x,y\n1,2\n")],
)
def test_a_foreign_file_is_called_so(write, tmp_path):
    with open(tmp_path / "other", "wb") as file:
        write(file)
    with pytest.raises(ValueError, match="not a gendist fit"):
        gendist.load(tmp_path / "other")


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ('"version": 1', '"version": 99', "newer gendist"),
        ('{"hull": {', '{"pathlib.Path": {', "unknown part 'pathlib.Path'"),
        ('"positional"', '"functions"', "unknown part 'functions'"),
        ('"<f8"', '"O"', "damaged"),
        ('"shape": [', '"shape": [1000000000000, ', "damaged"),
        ('"code": "center(', '"code": "print(', "may not run"),
    ],
)
def test_an_altered_file_is_refused(saved, old, new, message):
    rewrite(saved, lambda text: text.replace(old, new))
    with pytest.raises(ValueError, match=message):
        gendist.load(saved)


def test_a_file_past_the_limit_is_refused_before_it_is_unpacked(cost_fit, saved, monkeypatch):
    monkeypatch.setattr(limits, "MAX_FILE_BYTES", 1000)
    monkeypatch.setattr(zipfile.ZipFile, "open", pytest.fail)
    for call in (gendist.load, cost_fit.save):
        with pytest.raises(ValueError, match="the limit is 1,000"):
            call(saved)


def test_a_failed_save_leaves_the_old_file_and_nothing_else(fit, saved, monkeypatch):
    def disk_is_full(_):
        raise OSError("No space left on device")

    before = saved.read_bytes()
    monkeypatch.setattr("os.fsync", disk_is_full)
    with pytest.raises(OSError, match="No space"):
        fit.save(saved)
    assert saved.read_bytes() == before
    assert list(saved.parent.iterdir()) == [saved]


def test_what_is_not_plain_data_is_refused_or_left_out(cost_fit, tmp_path):
    fitted = cost_fit._fitted
    with pytest.raises(ValueError, match=r"fit\.hull is a function"):
        gendist.Results(replace(fitted, hull=lambda: None)).save(tmp_path / "fit")
    options = {"widths": [5, 3], "panel": list(range(400)), "model": object()}
    gendist.Results(replace(fitted, recipe=replace(fitted.recipe, options=options))).save(tmp_path / "fit")
    kept = gendist.load(tmp_path / "fit")._fitted.recipe.options
    assert kept["widths"] == (5, 3)
    assert "not saved" in kept["panel"]
    assert "not saved" in kept["model"]


def test_values_that_json_lacks_come_back_exactly():
    value = (
        np.inf,
        -np.inf,
        np.nan,
        2**63,
        0.1,
        True,
        None,
        {"dict": ("é", 1)},
        np.eye(2, 3, dtype="f").T,
        np.empty((0, 2)),
    )
    arrays = []
    text = json.dumps(codec.encode(value, arrays, "value"), allow_nan=False)
    assert repr(codec.decode(json.loads(text), dict(enumerate(arrays)), None)) == repr(value)


def test_every_saved_name_has_its_class():
    for table in (names.PARTS, names.RESULTS):
        assert [names.name_of(names.class_of(name, table), table) for name in table] == list(table)
    assert all(is_dataclass(names.class_of(name, names.PARTS)) for name in names.PARTS)
    assert not {"float", "array", "dict"} & names.PARTS.keys()


@pytest.mark.parametrize("duplicate", [copy.deepcopy, lambda fit: pickle.loads(pickle.dumps(fit))])
def test_a_copy_keeps_the_rows(cost_fit, duplicate):
    expected = cost_fit.resid
    assert_series_equal(duplicate(cost_fit).resid, expected)


def test_threads_can_ask_one_fit_at_once(cost_fit, awkward, saved):
    def ask(fit, i):
        rows = awkward[3 + 10 * i : 13 + 10 * i]
        return np.c_[fit.interval(rows), fit.sample(rows, size=5, seed=i), fit.zscore(awkward)[rows.index]]

    loaded = gendist.load(saved)
    with ThreadPoolExecutor(4) as pool:
        together = list(pool.map(lambda i: ask(loaded, i), range(8)))
    assert_array_equal(together, [ask(cost_fit, i) for i in range(8)])
