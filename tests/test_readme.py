"""The README's example runs as written, and prints a summary of the form that the README shows."""

import re
from pathlib import Path


def test_the_example_prints_what_the_readme_shows(capsys):
    readme = (Path(__file__).parents[1] / "README.md").read_text(encoding="utf-8")
    code, shown = re.search(r"```python\n(.*?)```\n\n```text\n(.*?)```", readme, re.DOTALL).groups()
    exec(code, {})

    def words(text):  # Figures, and the candidates' shares, differ a little between processors.
        return re.findall(r"[A-Za-z_]{2,}", re.sub(r"(Networks|Convergence):.*", "", text))

    assert words(capsys.readouterr().out) == words(shown)
