import os
import shutil
from pathlib import Path

import numpy as np
import pytest
from filelock import FileLock
from threadpoolctl import threadpool_limits

from simspace.simulation.dataset import write_dataset
from simspace.simulation.options import Simulation
from tests.support import ROOT, TINY, simspace

os.environ["NIPYPE_NO_ET"] = "1"


@pytest.fixture(autouse=True, scope="session")
def _one_blas_thread():
    """Test processes share the cores."""
    with threadpool_limits(1):
        yield


@pytest.fixture
def rng():
    return np.random.default_rng(0)


def needed(found, what):
    """Skip without something that is not part of the project, except in CI, which must have it."""
    if not found:
        (pytest.fail if os.environ.get("CI") else pytest.skip)(f"needs {what}")
    return found


@pytest.fixture(scope="session")
def real_data():
    folder = Path(os.environ.get("SIMSPACE_TEST_DATA", ROOT.parent / "shared" / "data"))
    needed(folder.is_dir(), "the reference data; set SIMSPACE_TEST_DATA")
    return folder


@pytest.fixture(scope="session")
def mricron():
    folder = Path("/usr/share/mricron/templates")
    needed(folder.is_dir(), "Debian's mricron-data")
    return folder


@pytest.fixture(scope="session")
def chromium():
    return needed(shutil.which("chromium"), "Chromium")


@pytest.fixture(scope="session")
def _tiny(tmp_path_factory):
    folder = tmp_path_factory.mktemp("tiny") / "bids"
    write_dataset(folder, Simulation(**TINY, surfaces=True))
    return folder


@pytest.fixture
def bids(_tiny, tmp_path):
    """A small dataset with fMRIPrep derivatives, free to be changed."""
    return Path(shutil.copytree(_tiny, tmp_path / "bids"))


@pytest.fixture
def out(tmp_path):
    return tmp_path / "out"


@pytest.fixture(scope="session")
def example_results(tmp_path_factory):
    """The README's main job."""
    shared, example = tmp_path_factory.getbasetemp(), ROOT / "bids_example"
    if os.environ.get("PYTEST_XDIST_WORKER"):
        shared = shared.parent
    folder, atlas = shared / "example-results", example / "sourcedata/atlas.nii.gz"
    with FileLock(shared / "example.lock"):
        if not (folder / "group.html").exists():
            assert simspace(example, folder, "group", "--atlas", atlas) == 0
    return folder


@pytest.fixture
def undrawn(monkeypatch):
    """For tests that look at no figure. Drawing is most of a small study's time."""
    blank = '<svg xmlns="http://www.w3.org/2000/svg"/>'
    monkeypatch.setattr("simspace.report.writing._save", lambda _, path: path.write_text(blank))
    monkeypatch.setattr("simspace.report.maps.viewer_page", lambda image, background: "")


@pytest.fixture(scope="session")
def released(tmp_path_factory):
    """A study (`bids`) with what 0.1.0 made of it (`out`, `work`). Copy it before changing it."""
    folder = tmp_path_factory.mktemp("released")
    shutil.unpack_archive(ROOT / "tests/data/format-1.tar.xz", folder, filter="data")
    return folder
