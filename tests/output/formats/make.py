"""Write small fits in the current format version, and their answers: `python tests/output/formats/make.py`.

Run it when a version is introduced. Once that version is released, its files never change.
"""

import json
from pathlib import Path

import numpy as np
import pandas as pd

import gendist
from gendist.storage.archive import VERSION


def answers(fit, rows):
    """Answers that rest on the saved numbers alone, and on no random stream."""
    values = {"logpdf": fit.logpdf(rows), "quantile": fit.quantile(rows, q=[0.05, 0.5, 0.95]), "mean": fit.mean(rows)}
    return {name: value.to_numpy().tolist() for name, value in values.items()}


def main():
    rng, n = np.random.default_rng(0), 90
    x, g, noise = rng.uniform(0, 3, n), rng.choice(["a", "b"], n), rng.standard_normal((2, n))
    y = np.maximum(2 * np.sin(2 * x) + 1 + (g == "b") + 0.3 * noise[0], 0)
    data = pd.DataFrame({"x": x, "g": g, "y": y, "u": np.cos(2 * x) + 0.3 * noise[0], "v": x + noise.sum(axis=0)})
    fits = {
        "gcds": gendist.gcds("y ~ C(g) * center(x) + bs(x, df=3)", data),
        "vqr": gendist.vqr("u + v ~ x + g", data),
    }
    rows = {"x": [0.5, 1.5, 2.4], "g": ["a", "b", "a"], "y": [2.5, 2.0, 0.0], "u": [0.4, -1.0, 0.0], "v": [0, 1, 3]}
    folder = Path(__file__).parent / f"v{VERSION}"
    folder.mkdir(exist_ok=True)
    for name, fit in fits.items():
        fit.save(folder / f"{name}.gendist")
        kept = {"rows": rows, "answers": answers(fit, rows)}
        (folder / f"{name}.json").write_text(json.dumps(kept, allow_nan=False) + "\n")


if __name__ == "__main__":
    main()
