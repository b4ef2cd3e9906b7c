"""What a user would pick instead, each tuned on a tenth of the training rows, with one thread.

    python -m benchmarks.peers --data FOLDER [TASK ...] > benchmarks/peer_scores.csv

It needs the packages of benchmarks/requirements.txt. A peer takes arrays (x, y) and returns
draw(x, size) -> (rows, size, responses), or None if it cannot do the task.
"""

import copy
import time

import numpy as np
import pandas as pd
import patsy
from scipy import stats

from benchmarks import tasks


def grid(size):
    return (np.arange(size) + 0.5) / size


def engression(x, y, steps=8000):
    import torch
    from engression.loss_func import energy_loss_two_sample
    from engression.models import StoNet

    torch.manual_seed(0)
    torch.set_num_threads(1)
    k = min(len(x) // 10, 2000)

    def encode(a):
        return torch.tensor((a - x.mean(0)) / x.std(0), dtype=torch.float32)

    xs, ys = encode(x), torch.tensor((y - y.mean(0)) / y.std(0), dtype=torch.float32)
    net = StoNet(x.shape[1], y.shape[1], 3, 100, 20, False)

    def loss(rows):
        return energy_loss_two_sample(ys[rows], net(xs[rows]), net(xs[rows]), verbose=False)

    adam = torch.optim.Adam(net.parameters(), 2e-3)
    schedule, best = torch.optim.lr_scheduler.CosineAnnealingLR(adam, steps), (np.inf, None)
    for step in range(1, steps + 1):
        adam.zero_grad()
        loss(torch.randint(k, len(x), (min(256, len(x)),))).backward()
        adam.step()
        schedule.step()
        if step % 200 == 0:
            with torch.no_grad():
                held_out = np.mean([float(loss(slice(k))) for _ in range(8)])
            if held_out < best[0]:
                best = (held_out, copy.deepcopy(net.state_dict()))
    net.load_state_dict(best[1])

    @torch.no_grad()
    def draw(new, size):
        return np.stack([net(row.expand(size, -1)).numpy() for row in encode(new)]) * y.std(0) + y.mean(0)

    return draw


def forest(x, y):
    """A quantile regression forest, or for a joint response a draw from the leaves of a multi-output forest."""
    from quantile_forest import RandomForestQuantileRegressor
    from sklearn.ensemble import RandomForestRegressor

    if y.shape[1] == 1:
        k = min(len(x) // 10, 1000)

        def grow(trees, leaf, rows):
            return RandomForestQuantileRegressor(
                trees, min_samples_leaf=leaf, max_features=0.5, max_samples_leaf=None, random_state=0
            ).fit(x[rows], y[rows, 0])

        def pinball(leaf):
            error = y[:k] - grow(40, leaf, slice(k, None)).predict(x[:k], quantiles=list(grid(100)))
            return np.maximum(grid(100) * error, (grid(100) - 1) * error).mean()

        model = grow(200, min((1, 5, 20), key=pinball), slice(None))
        return lambda new, size: model.predict(new, quantiles=list(grid(500)))[..., None]
    model = RandomForestRegressor(200, min_samples_leaf=5, max_features=0.33, random_state=0).fit(x, y / y.std(0))
    order = np.argsort(model.apply(x), 0)
    leaves, rng = np.take_along_axis(model.apply(x), order, 0), np.random.default_rng(0)

    def draw(new, size):
        own = model.apply(new)

        def span(t):
            return [np.searchsorted(leaves[:, t], own[:, t], side) for side in ("left", "right")]

        return np.stack([y[order[rng.integers(*span(t)), t]] for t in rng.integers(0, 200, size)], 1)

    return draw


def ngboost(x, y):
    from ngboost import NGBRegressor

    if y.shape[1] > 1:
        return None
    k, z = len(x) // 10, y[:, 0] / y.std()
    model = NGBRegressor(
        n_estimators=1500, learning_rate=0.03, verbose=False, random_state=0, minibatch_frac=min(1, 8000 / len(x))
    )
    model.fit(x[k:], z[k:], x[:k], z[:k], early_stopping_rounds=50)

    def draw(new, size):
        law = model.pred_dist(new, max_iter=model.best_val_loss_itr + 1).params
        return y.std() * stats.norm.ppf(grid(size), law["loc"][:, None], law["scale"][:, None])[..., None]

    return draw


def lightgbm(x, y):
    import lightgbm as lgb

    if y.shape[1] > 1:
        return None
    k, levels = len(x) // 10, np.r_[0.01, grid(10), 0.99]
    settings = {"objective": "quantile", "learning_rate": 0.06, "min_data_in_leaf": 10, "num_threads": 1, "verbose": -1}
    models = [
        lgb.train(
            settings | {"alpha": level},
            lgb.Dataset(x[k:], y[k:, 0]),
            800,
            [lgb.Dataset(x[:k], y[:k, 0])],
            callbacks=[lgb.early_stopping(40, verbose=False)],
        )
        for level in levels
    ]

    def draw(new, size):
        knots = np.sort(np.stack([model.predict(new) for model in models], 1), 1)
        return np.array([np.interp(grid(size), levels, row) for row in knots])[..., None]

    return draw


def ols(x, y):
    def design(a):
        return np.c_[np.ones(len(a)), a]

    slope = np.linalg.lstsq(design(x), y, rcond=None)[0]
    cov, rng = np.atleast_2d(np.cov((y - design(x) @ slope).T)), np.random.default_rng(0)
    return lambda new, size: (design(new) @ slope)[:, None] + rng.multivariate_normal(0 * y[0], cov, (len(new), size))


def vqr_package(x, y, epochs=1500):
    """The `vqr` package's nonlinear solver, with 25 levels an axis. It uses two keywords that are now gone."""
    import torch
    from vqr import VectorQuantileRegressor
    from vqr.solvers import regularized_lse

    reshape, plateau = np.reshape, torch.optim.lr_scheduler.ReduceLROnPlateau
    np.reshape = lambda a, shape=None, newshape=None, **rest: reshape(a, newshape if shape is None else shape, **rest)
    regularized_lse.ReduceLROnPlateau = lambda *args, verbose, **rest: plateau(*args, **rest)
    torch.manual_seed(0)
    solver = regularized_lse.MLPRegularizedDualVQRSolver(T=25, num_epochs=epochs, epsilon=1e-2, hidden_layers=(32, 32))
    model = VectorQuantileRegressor(solver=solver).fit(x, (y - y.mean(0)) / y.std(0))
    return lambda new, size: np.stack([model.sample(size, row[None]) for row in new]) * y.std(0) + y.mean(0)


def arrays(task):
    """(encode, y): encode(rows) gives the non-constant columns of the design."""
    design = patsy.dmatrix("0 +" + task.formula.split("~")[1], task.train)
    varies = np.asarray(design).std(0) > 0

    def encode(rows):
        return np.asarray(patsy.dmatrix(design.design_info, rows))[:, varies]

    return encode, task.train[task.responses].to_numpy(float)


def scores(task):
    """A row for each peer that can do the task."""
    encode, y = arrays(task)
    for peer in (engression, forest, ngboost, lightgbm, ols):
        start = time.perf_counter()
        draw = peer(encode(task.train), y)
        if draw:
            yield {"task": task.name, "peer": peer.__name__, "seconds": time.perf_counter() - start} | _score(
                task, draw, encode
            )


def _score(task, draw, encode):
    def sample(new, size):
        return draw(encode(new), size)

    def quantiles(new):
        return np.quantile(sample(new, 6000)[..., 0], tasks.LEVELS, axis=1, method="hazen").T

    return tasks.score(task, quantiles, sample)


if __name__ == "__main__":
    options = tasks.parser(__doc__).parse_args()
    rows = [row for task in tasks.load(options.tasks, options.data) for row in scores(task)]
    print(pd.DataFrame(rows).to_csv(index=False, float_format="%.5g"), end="")
