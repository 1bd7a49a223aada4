"""Measures fits on two local Dask workers: `python -m benches.compare.cluster --help`."""

import argparse
import contextlib
import pickle
import signal
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import cloudpickle
import dask
import dask.array as da
import numpy as np
from distributed import Client, LocalCluster, wait

from linclf import LogisticRegression

WORKERS = 2
COLUMNS = 100
ROW_BYTES = 8 * COLUMNS
BLOCK_BYTES = 128e6
# Small enough for a worker with a low memory limit to hold several.
FILE_BYTES = 24e6
PARTS = ("traffic", "speed", "dask-ml", "disk")


def features(seed, n_rows):
    """Gaussian columns that share a factor, so that they are correlated."""
    rng = np.random.default_rng([0, seed])
    X = rng.standard_normal((n_rows, COLUMNS))
    X += 0.5 * rng.standard_normal((n_rows, 1))
    return X


def labels(X, seed):
    coef = np.random.default_rng(1).normal(scale=0.2, size=COLUMNS)
    return (X @ coef + np.random.default_rng([2, seed]).logistic(size=len(X)) > 0).astype(np.int64)


def stack(parts, shape, dtype):
    return da.concatenate([da.from_delayed(part, shape, dtype) for part in parts])


def persisted(n_blocks, n_rows):
    xs = [dask.delayed(features)(seed, n_rows) for seed in range(n_blocks)]
    ys = [dask.delayed(labels)(X, seed) for seed, X in enumerate(xs)]
    data = dask.persist(stack(xs, (n_rows, COLUMNS), float), stack(ys, (n_rows,), np.int64))
    wait(data)
    return data


def split(n_bytes, block_bytes):
    """Return a number of blocks that the workers share evenly, and the rows of each."""
    n_blocks = WORKERS * int(np.ceil(n_bytes / block_bytes / WORKERS))
    return n_blocks, int(np.ceil(n_bytes / ROW_BYTES / n_blocks))


@contextlib.contextmanager
def cluster(memory_limit):
    with (
        tempfile.TemporaryDirectory() as scratch,
        LocalCluster(
            n_workers=WORKERS,
            threads_per_worker=1,
            memory_limit=memory_limit,
            local_directory=scratch,
            host="127.0.0.1",
            dashboard_address=None,
            scheduler_kwargs={"dashboard_address": "127.0.0.1:0", "dashboard": False},
        ) as local,
        Client(local) as client,
    ):
        LogisticRegression().fit(*persisted(2 * WORKERS, 1000))  # the workers' imports
        yield client


def timed(fit, *data):
    start = time.perf_counter()
    return fit(*data), time.perf_counter() - start


def objective(model, X, y):
    coef = np.ravel(model.coef_)
    margins = (2 * y - 1) * (X.dot(coef) + np.ravel(model.intercept_)[0])
    return float(np.logaddexp(0, -margins).sum()) + coef @ coef / 2


def table(title, header, rows):
    print(f"\n### {title}\n")
    for row in (header, ["---"] * len(header), *rows):
        print("| " + " | ".join(row) + " |", flush=True)


def traffic(client, n_bytes):
    """Count the passes of a fit, and the bytes that they move, at two sizes of block."""
    passes = []

    def counting(graph, keys, **options):
        results = client.get(graph, keys, **options)
        passes.append((len(cloudpickle.dumps(graph)), len(pickle.dumps(results))))
        return results

    def exchanged():
        sent = client.run(lambda dask_worker: dask_worker.transfer_outgoing_bytes_total)
        return sum(sent.values())

    rows, n_blocks = [], 8
    for size in (n_bytes / 40, n_bytes / 4):
        X, y = persisted(n_blocks, int(size / ROW_BYTES / n_blocks))
        passes.clear()
        before = exchanged()
        with dask.config.set(scheduler=counting):
            LogisticRegression().fit(X, y)
        means = *np.mean(passes, axis=0), (exchanged() - before) / len(passes)
        rows.append([f"{len(X):,}", str(len(passes)), *(f"{mean:,.0f}" for mean in means)])
    header = ["Rows", "Passes", "From the driver", "To the driver", "Between workers"]
    table(f"Mean bytes a pass: {COLUMNS} columns, {n_blocks} blocks", header, rows)


def give_up(*_):
    raise TimeoutError


def race_dask_ml(X, y, solver, limit):
    """Return dask-ml's seconds and objective; no objective if it runs out of time."""
    from dask_ml.linear_model import LogisticRegression as Peer

    signal.signal(signal.SIGALRM, give_up)
    signal.setitimer(signal.ITIMER_REAL, limit)
    try:
        model, seconds = timed(Peer(solver=solver).fit, X, y)
    except TimeoutError:
        return limit, None
    finally:
        signal.setitimer(signal.ITIMER_REAL, 0)
    return seconds, objective(model, X, y)


def speed_on_cluster(n_bytes, options):
    X, y = persisted(*split(n_bytes, BLOCK_BYTES))
    model, seconds = timed(LogisticRegression().fit, X, y)
    results = {"linclf on Dask": (seconds, objective(model, X, y))}
    if "dask-ml" not in options.skip:
        results[f"dask-ml, {options.solver}"] = race_dask_ml(X, y, options.solver, options.limit)
    return results


def speed_in_memory(n_bytes):
    n_blocks, n_rows = split(n_bytes, BLOCK_BYTES)
    X, y = np.empty((n_blocks, n_rows, COLUMNS)), np.empty((n_blocks, n_rows), np.int64)

    def fill(seed):
        X[seed] = features(seed, n_rows)
        y[seed] = labels(X[seed], seed)

    with ThreadPoolExecutor(WORKERS) as pool:
        list(pool.map(fill, range(n_blocks)))
    X, y = X.reshape(-1, COLUMNS), y.ravel()
    model, seconds = timed(LogisticRegression(n_jobs=WORKERS).fit, X, y)
    return seconds, objective(model, X, y)


def report_speed(n_bytes, results):
    ours = results["linclf on Dask"][0]
    best = min(value for _, value in results.values() if value is not None)
    rows = [
        [name, f"over {seconds:.0f}", f"over {seconds / ours:.1f}", "stopped"]
        if value is None
        else [name, f"{seconds:.2f}", f"{seconds / ours:.2f}", f"{value / best - 1:.1e}"]
        for name, (seconds, value) in results.items()
    ]
    header = ["Fit", "Seconds", "Times linclf on Dask", "Objective above the best"]
    table(f"{n_bytes / 1e9:g} GB of dense rows in memory", header, rows)


def write_block(folder, seed, n_rows):
    X = features(seed, n_rows)
    np.save(folder / f"X{seed}.npy", X)
    np.save(folder / f"y{seed}.npy", labels(X, seed))


def read_block(path):
    return np.asarray(np.load(path, mmap_mode="r"))


def disk(memory_limit, ratio):
    """Fit files that are larger than the workers' memory, reading them again in every pass."""
    n_bytes = ratio * WORKERS * memory_limit
    n_blocks, n_rows = split(n_bytes, FILE_BYTES)
    with tempfile.TemporaryDirectory() as name, cluster(memory_limit) as client:
        folder, seeds = Path(name), range(n_blocks)
        workers = set(client.nthreads())
        dask.compute([dask.delayed(write_block)(folder, seed, n_rows) for seed in seeds])
        load = dask.delayed(read_block)
        X = stack([load(folder / f"X{seed}.npy") for seed in seeds], (n_rows, COLUMNS), float)
        y = stack([load(folder / f"y{seed}.npy") for seed in seeds], (n_rows,), np.int64)
        model, seconds = timed(LogisticRegression().fit, X, y)
        killed = len(workers - set(client.nthreads()))
    header = ["Files, GB", "Total memory limit, GB", "Seconds", "Iterations", "Workers killed"]
    row = n_bytes / 1e9, WORKERS * memory_limit / 1e9, seconds, model.n_iter_[0], killed
    table("Rows on disk", header, [[f"{value:.3g}" for value in row]])


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    add = parser.add_argument
    add("--gigabytes", type=float, default=4, help="size of the data in memory")
    add("--solver", default="lbfgs", help="dask-ml's solver")
    add("--limit", type=float, default=50, help="seconds after which dask-ml is stopped")
    add("--worker-megabytes", type=float, default=650, help="memory limit in the disk part")
    add("--disk-ratio", type=float, default=3, help="size of the files over the total limit")
    add("--skip", nargs="+", choices=PARTS, default=[], help="parts to leave out")
    options = parser.parse_args()
    n_bytes = options.gigabytes * 1e9

    if "traffic" not in options.skip:
        with cluster(memory_limit=0) as client:
            traffic(client, n_bytes)
    if "speed" not in options.skip:
        with cluster(memory_limit=0):
            results = speed_on_cluster(n_bytes, options)
        report_speed(n_bytes, results | {"linclf in memory": speed_in_memory(n_bytes)})
    if "disk" not in options.skip:
        disk(int(options.worker_megabytes * 1e6), options.disk_ratio)


if __name__ == "__main__":
    main()
