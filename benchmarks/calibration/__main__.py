"""False-positive rates and power of every test: python -m benchmarks.calibration"""

import argparse
import sys
import time
from collections import defaultdict
from concurrent.futures import ProcessPoolExecutor

import numpy as np
from scipy.stats import binom

from benchmarks.calibration.catalogue import SCENARIOS
from benchmarks.calibration.scenario import is_among
from simspace.methods.parallel import serial_blas
from simspace.wording import counted

BATCH = 100
"""Datasets in one job."""


def jobs_for(name, share, seed):
    """Each job's scenario, number of datasets, whether it has an effect, and seed."""
    full = SCENARIOS[name].full
    for effect, usual in ((False, full.null), (True, full.planted)):
        total = round(share * usual)
        for start in range(0, total, BATCH):
            yield name, min(BATCH, total - start), effect, seed * 10**6 + start + effect


def run_job(job):
    """The p-values by row and size, and the CPU seconds that they took."""
    name, n_datasets, effect, seed = job
    scenario, start = SCENARIOS[name], time.process_time()
    with serial_blas():
        found = scenario.p_values(scenario.full.sizes, n_datasets, effect, seed)
    return dict(found), time.process_time() - start


def cell(null, planted, n_cells):
    """A star marks a rate above nominal beyond binomial error, allowing for the table's size."""
    if np.isnan(null).all():
        return "n/a"
    rates = []
    for alpha in (0.05, 0.01):
        count = int((np.array(null) <= alpha).sum())
        rate = f"{count / len(null):.3f}"[1:] if count < len(null) else "1"
        too_high = binom.sf(count - 1, len(null), alpha) < 0.05 / n_cells
        rates.append(f"{rate}\\*" if too_high else rate)
    power = f" ({np.mean(np.array(planted) <= 0.05):.0%})" if len(planted) else ""
    return ", ".join(rates) + power


def print_tables(found):
    """One table for each module and choice of sizes."""
    tables = defaultdict(dict)
    n_cells = sum(not effect for *_, effect in found)
    for name, row, _, _ in list(found):
        scenario = SCENARIOS[name]
        cells = [str(max(len(found[name, row, n, False]) for n in scenario.full.sizes))]
        for n in scenario.full.sizes:
            planted = [] if is_among(row, scenario.powerless) else found[name, row, n, True]
            cells.append(cell(found[name, row, n, False], planted, n_cells))
        tables[name.partition(".")[0], scenario.full.sizes][row] = cells
    for (module, sizes), rows in tables.items():
        heads = " | ".join(counted(n, "participant") for n in sizes)
        print(f"\n| {module} | null datasets | {heads} |")
        print("|---" * (2 + len(sizes)) + "|")
        for row, cells in rows.items():
            print(f"| {row} |", " | ".join(cells), "|")


def main():
    parser = argparse.ArgumentParser(description=__doc__, epilog="; ".join(SCENARIOS))
    parser.add_argument(
        "--only", nargs="+", default=[""], help="scenarios whose names, listed below, start so"
    )
    parser.add_argument("--share", type=float, default=1, help="of the usual number of datasets")
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--processes", type=int, help="by default, one for each core")
    args = parser.parse_args()
    names = [name for name in SCENARIOS if name.startswith(tuple(args.only))]
    if not names:
        parser.error("--only matches no scenario; --help lists them")
    jobs = [job for name in names for job in jobs_for(name, args.share, args.seed)]
    found, seconds = defaultdict(list), defaultdict(float)
    with ProcessPoolExecutor(args.processes) as pool:
        for (name, _, effect, _), (result, took) in zip(jobs, pool.map(run_job, jobs)):
            seconds[name] += took
            for (row, n), p_values in result.items():
                found[name, row, n, effect].extend(p_values)
    print_tables(found)
    for name, took in seconds.items():
        print(f"{name}: {took:.0f} CPU seconds", file=sys.stderr)


if __name__ == "__main__":
    main()
