"""Against a real Slurm: .ci/slurm start FOLDER; SLURM_CONF=FOLDER/slurm.conf pytest -m slurm"""

import re
import subprocess
import time

import pytest

from tests.support import results_of, simspace, start

pytestmark = pytest.mark.slurm
OPTIONS = ("--n-permutations", 50, "--participant-label", "01", "02")


@pytest.fixture(scope="module")
def local(_tiny, tmp_path_factory):
    folder = tmp_path_factory.mktemp("local")
    assert simspace(_tiny, folder, "group", *OPTIONS) == 0
    return results_of(folder)


def slurm(*command):
    return subprocess.run(command, capture_output=True, text=True, check=True).stdout


def test_the_plugin_passes_resources_on_and_matches_a_local_run(_tiny, tmp_path, local):
    out = tmp_path / "it's $HOME; results"
    process = start(_tiny, out, "group", *OPTIONS, "--use-plugin", "SLURM", "--omp-nthreads", 2)
    message = process.communicate(timeout=900)[1]
    assert process.returncode == 0, message
    assert results_of(out) == local
    (job, *_) = (
        line
        for line in slurm("scontrol", "-o", "show", "job").splitlines()
        if "JobName=classification" in line
    )
    assert "CPUs/Task=2" in job
    one = ("--participant-label", "01", "--nprocs", 2, "--omp-nthreads", 2, "--dry-run")
    said = start(_tiny, tmp_path / "unused", "participant", *one).communicate()[0]
    foretold = float(re.search(r"([\d.]+) GB of memory", said)[1])
    assert round(int(re.search(r"MinMemoryNode=(\d+)M", job)[1]) / 1024, 1) == foretold


def test_a_rejected_job_is_a_failure(_tiny, out, tmp_path):
    (tmp_path / "plugin.yml").write_text(
        "plugin: SLURM\nplugin_args: {sbatch_args: --partition=nowhere}\n"
    )
    process = start(_tiny, out, "group", *OPTIONS, "--use-plugin", tmp_path / "plugin.yml")
    message = process.communicate(timeout=300)[1]
    assert (
        process.returncode == 1
        and "rejected" in message
        and "nowhere" in message
        and "Traceback" not in message
    )
    assert not list(out.glob("*.html"))


def test_the_job_array_and_group_job_match_a_local_run(_tiny, tmp_path, local):
    out, jobs = tmp_path / "it's $HOME; results", tmp_path / "my jobs"
    assert simspace(_tiny, out, "group", *OPTIONS, "--write-slurm", jobs) == 0
    slurm(jobs / "submit.sh", "--time=10")
    deadline = time.monotonic() + 600
    while slurm("squeue", "--noheader") and time.monotonic() < deadline:
        time.sleep(1)
    assert "0 participants to compute, 2 up to date" in (jobs / "group.log").read_text()
    assert results_of(out) == local
