"""gendist's times over a peer's, in one run. Run it on an idle machine.

Each side runs in a process of its own, so that a first fit pays for its imports and compilation. The peers need the
packages of benchmarks/requirements.txt, in the interpreter named by --peers.
"""

import argparse
import json
import subprocess
import sys
import time
from collections.abc import Callable
from pathlib import Path

import numpy as np
import pandas as pd

from benchmarks import tasks
from benchmarks.tables import show

ROWS, DRAWS = 10_000, 1000


def timed(work: Callable[[], object]) -> tuple[object, float]:
    start = time.perf_counter()
    return work(), time.perf_counter() - start


def seconds(work: Callable[[], object]) -> float:
    return timed(work)[1]


def chosen() -> list[tasks.Task]:
    table = pd.read_csv(Path(__file__).parents[1] / "data" / "abalone.csv")
    abalone = tasks.real("abalone", "rings ~ " + " + ".join(table.columns[:-1]), table)
    return [*tasks.load(["M1"]), abalone]


def ours() -> dict[str, float]:
    import gendist

    m1, abalone = chosen()
    times = {"first fit of M1": seconds(lambda: gendist.gcds(m1.formula, m1.train))}
    fit, times["fit of M1"] = timed(lambda: gendist.gcds(m1.formula, m1.train, seed=1))
    times["first fit of abalone, after M1"] = seconds(lambda: gendist.gcds(abalone.formula, abalone.train))
    times["fit of abalone"] = seconds(lambda: gendist.gcds(abalone.formula, abalone.train, seed=1))
    rows, row = m1.test.sample(ROWS, replace=True, random_state=0), m1.test.iloc[[0]]
    return times | {
        "sample": seconds(lambda: fit.sample(rows, size=DRAWS)),
        "interval": seconds(lambda: fit.interval(rows)),
        "mean": seconds(lambda: fit.mean(rows)),
        "interval of one row": float(np.median([seconds(lambda: fit.interval(row)) for _ in range(200)])),
        "summary()": seconds(fit.summary),
        "diagnose()": seconds(fit.diagnose),
        "summary(full=True)": seconds(lambda: fit.summary(full=True)),
    }


def engression() -> dict[str, float]:
    from benchmarks import peers

    m1, abalone = chosen()
    encode, y = peers.arrays(m1)
    draw, first = timed(lambda: peers.engression(encode(m1.train), y))
    encode_abalone, rings = peers.arrays(abalone)
    warm = seconds(lambda: peers.engression(encode_abalone(abalone.train), rings))
    draws, sampling = timed(lambda: draw(encode(m1.test.sample(ROWS, replace=True, random_state=0)), DRAWS))
    return {
        "first fit of M1": first,
        "fit of M1": seconds(lambda: peers.engression(encode(m1.train), y)),
        "first fit of abalone, after M1": warm,
        "fit of abalone": warm,
        "sample": sampling,
        "interval": sampling + seconds(lambda: np.quantile(draws, [0.025, 0.975], axis=1)),
        "mean": sampling + seconds(lambda: draws.mean(axis=1)),
    }


def our_vqr() -> dict[str, float]:
    import gendist

    (task,) = tasks.load(["helix"])
    first = seconds(lambda: gendist.vqr(task.formula, task.train, seed=1))
    fit, warm = timed(lambda: gendist.vqr(task.formula, task.train))
    error = tasks.score(task, None, lambda rows, size: fit.sample(rows, size=size, seed=0))["score"]
    return {"first vqr fit of helix": first, "vqr fit of helix": warm, "its sliced W1 error": error}


def vqr_package() -> dict[str, float]:
    from benchmarks import peers

    (task,) = tasks.load(["helix"])
    encode, y = peers.arrays(task)
    draw, fitting = timed(lambda: peers.vqr_package(encode(task.train), y))
    error = tasks.score(task, None, lambda rows, size: draw(encode(rows), size))["score"]
    return {"first vqr fit of helix": fitting, "vqr fit of helix": fitting, "its sliced W1 error": error}


SIDES = {side.__name__: side for side in (ours, engression, our_vqr, vqr_package)}


def in_new_process(python: str, side: str) -> pd.Series:
    command = [python, "-m", "benchmarks.speed", "--side", side]
    return pd.Series(json.loads(subprocess.run(command, stdout=subprocess.PIPE, check=True).stdout.splitlines()[-1]))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--peers", default=sys.executable, help="the Python that has the peers")
    parser.add_argument("--side", choices=SIDES, help="time one side only, and print JSON")
    options = parser.parse_args()
    if options.side:
        print(json.dumps(SIDES[options.side]()))
        return
    for side, peer in (("ours", "engression"), ("our_vqr", "vqr_package")):
        table = in_new_process(sys.executable, side).to_frame("gendist").rename_axis("seconds")
        table[peer] = in_new_process(options.peers, peer)
        show(f"Beside {peer}", table.assign(ratio=table["gendist"] / table[peer]))
    timer = "import time; start = time.perf_counter(); import gendist; print(time.perf_counter() - start)"
    print(f"\nimport gendist: {float(subprocess.check_output([sys.executable, '-c', timer])):.3f} s")


if __name__ == "__main__":
    main()
