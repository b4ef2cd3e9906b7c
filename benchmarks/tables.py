"""Printing results."""

import pandas as pd


def show(title: str, table: pd.DataFrame, digits: int = 3) -> None:
    """Print a frame, with its index, as a Markdown table."""
    table = table.reset_index()
    cells = table.map(lambda cell: "" if pd.isna(cell) else f"{cell:.{digits}g}" if isinstance(cell, float) else cell)
    rows = [table.columns, ["---"] * table.shape[1], *cells.to_numpy()]
    print(f"\n{title}\n", *(f"| {' | '.join(map(str, row))} |" for row in rows), sep="\n", flush=True)
