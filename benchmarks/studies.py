"""Whole studies through the command, with start-up, figures and reports counted."""

import os
import shutil
import tempfile
from functools import partial
from pathlib import Path

from benchmarks.harness import Job, command

EXAMPLE = Path(__file__).parent.parent / "bids_example"
STUDY = {
    "participants": 12,
    "runs": 6,
    "repetitions": 5,
    "design": "slow",
    "shape": (50, 60, 42),
    "regions": 100,
    "informative": 20,
    "signal": 0.2,
    "fmriprep": True,
}


def example(name, folder):
    if name == "command, first run":
        os.environ["NUMBA_CACHE_DIR"] = tempfile.mkdtemp(dir=folder)
    if name == "help":
        return command("simspace", "--help")
    return command(
        "simspace",
        EXAMPLE,
        tempfile.mkdtemp(dir=folder),
        "group",
        "--atlas",
        EXAMPLE / "sourcedata/atlas.nii.gz",
    )


def write_study(folder):
    from simspace.simulation.dataset import write_dataset
    from simspace.simulation.plan import Simulation

    if not (folder / "study/dataset_description.json").exists():
        shutil.rmtree(folder / "study", ignore_errors=True)
        write_dataset(folder / "study", Simulation(**STUDY))


def study(name, folder):
    root, output = folder / "study", folder / "study-results"
    if name == "peer":
        return command(
            "python",
            Path(__file__).with_name("nilearn_study.py"),
            root,
            tempfile.mkdtemp(dir=folder),
        )
    if name != "the same again":
        shutil.rmtree(output, ignore_errors=True)
    options = ["--n-permutations", 0, "--top-k", 0] * (name != "with all default tests") + [
        "--nprocs",
        1,
    ] * (name == "one process")
    return command(
        "simspace",
        root,
        output,
        "group",
        "-d",
        "fmriprep",
        "--atlas",
        root / "sourcedata/atlas.nii.gz",
        *options,
    )


def write_many(n_participants, folder):
    root = folder / f"many-{n_participants}"
    if not root.exists():
        shutil.copytree(EXAMPLE, root)
        for index in range(7, n_participants + 1):
            (target := root / f"sub-{index:02d}/func").mkdir(parents=True)
            for path in EXAMPLE.glob("sub-01/func/*"):
                (target / path.name.replace("sub-01", f"sub-{index:02d}")).symlink_to(path)


def find_jobs_of(root, output):
    from simspace.cli.survey import find_jobs
    from simspace.dataset.study import Study
    from simspace.settings import Settings

    return find_jobs(Study(root, Settings(participant_label="03")), output)


def finding(n_participants, name, folder):
    root = folder / f"many-{n_participants}"
    if name == "command":
        return command(
            "simspace",
            root,
            folder / "unused",
            "participant",
            "--participant-label",
            "03",
            "--dry-run",
        )
    if name == "function":
        return partial(find_jobs_of, root, folder / "unused")
    from bids import BIDSLayout

    return lambda: BIDSLayout(root).get(subject="03", suffix="bold")


JOBS = [
    *(
        Job(
            "finding one participant",
            size,
            f"{n:,} participants",
            partial(finding, n),
            ("function", "command"),
            "BIDSLayout of everyone",
            partial(write_many, n),
        )
        for size, n in (("small", 10), ("usual", 100), ("large", 1000))
    ),
    Job(
        "example to report",
        "small",
        "6 participants, all defaults",
        example,
        ("command, first run", "command", "help"),
    ),
    Job(
        "whole study",
        "usual",
        "12 participants, 6 runs, 3 mm, 100 regions",
        study,
        ("command",),
        "nilearn and scikit-learn",
        write_study,
        floors=("the same again", "one process", "with all default tests"),
    ),
]
