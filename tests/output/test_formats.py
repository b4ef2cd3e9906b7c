"""Files of every format version go on giving the answers that they gave when they were written."""

import json
import runpy
from pathlib import Path

import pytest
from numpy.testing import assert_allclose

import gendist
from gendist.storage.archive import VERSION

FORMATS = Path(__file__).parent / "formats"


def test_every_version_has_its_files():
    assert {path.parent.name for path in FORMATS.glob("*/*.gendist")} == {f"v{k + 1}" for k in range(VERSION)}


@pytest.mark.parametrize(
    "path", sorted(FORMATS.glob("*/*.gendist")), ids=lambda path: f"{path.parent.name}-{path.stem}"
)
def test_an_old_file_gives_its_answers(path):
    fit, kept = gendist.load(path), json.loads(path.with_suffix(".json").read_text())
    answers = runpy.run_path(str(FORMATS / "make.py"))["answers"](fit, kept["rows"])
    for name, expected in kept["answers"].items():
        assert_allclose(answers[name], expected, rtol=1e-3, atol=1e-4, err_msg=name)
    assert fit.formula in str(fit.summary())
