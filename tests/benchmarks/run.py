"""Times every feature at two sizes, each in a fresh process, and prints a Markdown table."""

import argparse
import multiprocessing
import os
import statistics
import tempfile
import time
from concurrent.futures import ProcessPoolExecutor

import jax
import prices
from features import FEATURES

import rsa_ppl

SECONDS_OF_REPEATS = 1.0


def measure(name, size, folder):
    """Seconds for the first call after imports, and the median of later calls."""
    os.chdir(folder)
    jax.config.update("jax_enable_x64", True)
    jax.devices()
    for public in rsa_ppl.__all__:
        getattr(rsa_ppl, public)
    prices.SIZE = size
    work, seconds = FEATURES[name](), []
    while len(seconds) < 2 or (sum(seconds[1:]) < SECONDS_OF_REPEATS and len(seconds) < 200):
        start = time.perf_counter()
        jax.block_until_ready(work(2 + len(seconds) / 1000))
        seconds.append(time.perf_counter() - start)
    return seconds[0], statistics.median(seconds[1:])


def milliseconds(seconds):
    return f"{float(f'{1000 * seconds:.2g}'):,g}"


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("features", nargs="*", default=list(FEATURES), help=", ".join(FEATURES))
    parser.add_argument("--sizes", nargs="+", type=int, default=[10, 100])
    options = parser.parse_args()
    print("| Feature |", *[f"Size {size}: first (ms) | again |" for size in options.sizes])
    print("| --- |" + " ---: | ---: |" * len(options.sizes))
    processes = multiprocessing.get_context("spawn")
    with tempfile.TemporaryDirectory() as folder:
        for name in options.features:
            cells = []
            for size in options.sizes:
                with ProcessPoolExecutor(1, processes) as pool:
                    cells += map(milliseconds, pool.submit(measure, name, size, folder).result())
            print(f"| `{name}` |", " | ".join(cells), "|", flush=True)


if __name__ == "__main__":
    main()
