"""Every feature through every interface, beside its peer: python -m benchmarks"""

import argparse
import os
import tempfile
from dataclasses import replace
from pathlib import Path

from benchmarks import analyses, searchlights, streaming, studies
from benchmarks.harness import SIZES, measure, work_inside

JOBS = [*streaming.JOBS, *analyses.JOBS, *searchlights.JOBS, *studies.JOBS]


def report(job, folder):
    job.prepare(folder)
    peer = ["", "", ""]
    if job.peer:
        theirs, memory = measure(job, "peer", folder)
        theirs /= job.peer_share
        sampled = f" (timed on {job.peer_share:.2%})" * (job.peer_share < 1)
        peer = [job.peer + sampled, f"{theirs:.3g}", f"{memory:.0f}"]
    for name in (*job.interfaces, *job.floors):
        seconds, memory = measure(job, name, folder)
        ratio = f"{theirs / seconds:.1f}" if job.peer and name in job.interfaces else ""
        cells = [
            job.feature,
            job.description,
            name,
            f"{seconds:.3g}",
            f"{memory:.0f}",
            *peer,
            ratio,
        ]
        print("|", " | ".join(cells), "|", flush=True)
        peer = ["", "", ""]
        job = replace(job, description="")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--sizes", nargs="+", choices=SIZES, default=SIZES)
    parser.add_argument("--only", nargs="+", default=[""], help="features whose names start so")
    parser.add_argument(
        "--data", type=Path, help="keep the generated inputs here, for the next run"
    )
    parser.add_argument("--inside", nargs=4, help=argparse.SUPPRESS)
    args = parser.parse_args()
    os.environ["NIPYPE_NO_ET"] = "1"
    if args.inside:
        feature, size, name, folder = args.inside
        (job,) = (job for job in JOBS if (job.feature, job.size) == (feature, size))
        return work_inside(job, name, Path(folder))
    print(
        "| feature | size | interface | s | MB | peer | its s | its MB | ratio |\n"
        + "|---" * 9
        + "|"
    )
    with tempfile.TemporaryDirectory() as scratch:
        folder = args.data or Path(scratch)
        folder.mkdir(parents=True, exist_ok=True)
        for job in JOBS:
            if job.size in args.sizes and job.feature.startswith(tuple(args.only)):
                report(job, folder.absolute())


if __name__ == "__main__":
    main()
