"""False-positive rates and power of every test: python -m benchmarks.calibration"""

import argparse
import zlib
from collections import defaultdict
from concurrent.futures import ProcessPoolExecutor

import numpy as np
from scipy.stats import binom

from benchmarks.calibration import arrays, bold
from simspace.methods.parallel import serial_blas

SIZES = (2, 6, 20)
BATCH = 100


def run_batch(name, effect, batch):
    with serial_blas():
        if name in bold.DESIGNS:
            return bold.p_values(name, SIZES, BATCH, effect, seed=2 * batch + effect)
        found = defaultdict(list)
        for n in SIZES:
            rng = np.random.default_rng([zlib.crc32(name.encode()), n, effect, batch])
            for _ in range(BATCH):
                for test, p in getattr(arrays, name)(rng, n, effect).items():
                    found[test, n].append(p)
        return found


def cell(null, planted, n_rates):
    """A star marks a rate above nominal beyond binomial error, allowing for the table's size."""
    if np.isnan(null).all():
        return "n/a"
    rates = []
    for alpha in (0.05, 0.01):
        count = int((null <= alpha).sum())
        rates.append(f"{count / len(null):.3f}"[1:] if count < len(null) else "1")
        rates[-1] += "\\*" * bool(binom.sf(count - 1, len(null), alpha) < 0.05 / n_rates)
    return f"{rates[0]}, {rates[1]} ({np.mean(planted <= 0.05):.0%})"


def main():
    names = [*(scenario.__name__ for scenario in arrays.SCENARIOS), *bold.DESIGNS]
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--datasets", type=int, default=1000, help="null datasets for each cell")
    parser.add_argument("--only", nargs="+", choices=names, default=names)
    args = parser.parse_args()
    counts = {False: args.datasets // BATCH, True: max(1, args.datasets // BATCH // 10)}
    jobs = [
        (name, effect, batch)
        for name in args.only
        for effect, n in counts.items()
        for batch in range(n)
    ]
    found = defaultdict(list)
    with ProcessPoolExecutor() as pool:
        for (_, effect, _), result in zip(jobs, pool.map(run_batch, *zip(*jobs))):
            for (test, n), p_values in result.items():
                found[test, n, effect] += list(p_values)
    print("| test |", " | ".join(f"{n} participants" for n in SIZES), "|\n|---|---|---|---|")
    for test in dict.fromkeys(test for test, _, _ in found):
        cells = (
            cell(*(np.array(found[test, n, e]) for e in (False, True)), len(found)) for n in SIZES
        )
        print(f"| {test} |", " | ".join(cells), "|")


if __name__ == "__main__":
    main()
