"""The defaults beside the best peer on each task. `ratio` is our score over that peer's, so below 1 is ahead."""

from pathlib import Path

import numpy as np
import pandas as pd

import gendist
from benchmarks import tasks
from benchmarks.tables import show

PEER_SCORES = Path(__file__).with_name("peer_scores.csv")


def measure(estimator: str, task: tasks.Task, best: pd.DataFrame) -> dict[str, object]:
    """The score, and the 90% coverage with its standard error from the test and the training rows."""
    fit = getattr(gendist, estimator)(task.formula, task.train)
    score = tasks.score(
        task,
        lambda rows: fit.quantile(rows, q=tasks.LEVELS).to_numpy(),
        lambda rows, size: fit.sample(rows, size=size, seed=0),
    )["score"]
    joint = len(task.responses) > 1
    if joint:
        coverage = fit.region(task.test, alpha=0.1).contains().mean()
    else:
        coverage = fit.coverage(task.test, alpha=0.1).coverage.item()
    return {
        "task": task.name,
        "estimator": estimator,
        "kind": ("simulated, joint" if joint else "simulated") if task.law else "real",
        "score": score,
        "best peer": best.peer[task.name],
        "ratio": score / best.score[task.name],
        "coverage": coverage,
        "standard error": 0.3 * np.sqrt(1 / len(task.test) + 1 / len(task.train)),
    }


def main() -> None:
    parser = tasks.parser(__doc__)
    parser.add_argument("--estimators", nargs="+", default=["gcds", "vqr"])
    options = parser.parse_args()
    best = pd.read_csv(PEER_SCORES).sort_values("score").drop_duplicates("task").set_index("task")
    chosen = tasks.load(options.tasks, options.data)
    table = pd.DataFrame([measure(estimator, task, best) for task in chosen for estimator in options.estimators])
    show("By task", table.drop(columns="kind").set_index("task"))
    ratios = table.groupby(["kind", "estimator"]).ratio
    show(
        "Overall",
        pd.DataFrame({"geometric mean": ratios.agg(lambda r: np.exp(np.log(r).mean())), "worst": ratios.max()}),
    )


if __name__ == "__main__":
    main()
