"""Run the vignettes, and write each as a page of the manual with what it printed and drew."""

import argparse
import contextlib
import io
import os
import shutil
from pathlib import Path

import jupytext

ROOT = Path(__file__).resolve().parents[1]
SCRIPTS, PAGES = ROOT / "vignettes", ROOT / "docs" / "vignettes"
SMALL_NOTE = "!!! note\n    This page was run at its small size, which shows that the code works but not how well."


def figures() -> dict[Path, int]:
    """When each saved figure was last written."""
    return {path: path.stat().st_mtime_ns for path in (SCRIPTS / "output").glob("*.png")}


def run_cell(code: str, script: Path, namespace: dict) -> list[str]:
    """The cell as blocks of Markdown: its code, its printed text and its figures."""
    before, printed = figures(), io.StringIO()
    with contextlib.redirect_stdout(printed):
        exec(compile(code, script, "exec"), namespace)
    blocks = [f"```python\n{code.strip()}\n```"]
    if printed.getvalue():
        blocks.append(f"```text\n{printed.getvalue().rstrip()}\n```")
    for path, _ in sorted(figures().items() - before.items(), key=lambda item: item[1]):
        shutil.copy(path, PAGES)
        blocks.append(f"![{path.stem.replace('_', ' ')}]({path.name})")
    return blocks


def render(script: Path, small: bool) -> None:
    os.environ["GENDIST_SMALL"] = "1" if small else ""
    namespace, blocks = {"__file__": str(script), "__name__": "__main__"}, []
    for cell in jupytext.read(script, fmt="py:percent").cells:
        blocks += run_cell(cell.source, script, namespace) if cell.cell_type == "code" else [cell.source]
    blocks[1:1] = [SMALL_NOTE] * small
    (PAGES / f"{script.stem}.md").write_text("\n\n".join(blocks) + "\n", encoding="utf-8")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("names", nargs="*", help="the vignettes to run; by default, all")
    parser.add_argument("--small", action="store_true", help="run them at their small size")
    options = parser.parse_args()
    os.environ.setdefault("MPLBACKEND", "Agg")
    PAGES.mkdir(exist_ok=True)
    for script in [SCRIPTS / f"{name}.py" for name in options.names] or sorted(SCRIPTS.glob("*.py")):
        print(script.name, flush=True)
        # Building the manual downloads nothing, so the images are small unless MNIST is at hand.
        render(script, options.small or (script.stem == "images" and "GENDIST_MNIST" not in os.environ))


if __name__ == "__main__":
    main()
