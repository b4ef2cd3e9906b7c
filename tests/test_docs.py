"""Each page of the manual runs as written. A block marked `py`, not `python`, needs a cluster or the reader's files."""

import re
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[1]
BLOCKS = {
    page.name: blocks
    for page in sorted((ROOT / "docs").glob("*.md"))
    if (blocks := re.findall(r"^```python\n(.*?)^```", page.read_text(encoding="utf-8"), re.DOTALL | re.MULTILINE))
}


@pytest.mark.slow
@pytest.mark.parametrize("page", BLOCKS)
def test_the_examples_run_and_show_no_missing_answer(page, tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    exec(compile("\n".join(BLOCKS[page]), page, "exec"), {"__name__": "__main__"})
    assert not re.search(r"\b(nan|NaN)\b", capsys.readouterr().out)


def test_the_citation_is_of_this_version():
    import gendist

    assert f"\nversion: {gendist.__version__}\n" in (ROOT / "CITATION.cff").read_text(encoding="utf-8")
