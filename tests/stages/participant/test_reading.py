from types import SimpleNamespace

import nibabel as nib
import numpy as np
import pytest

from simspace.stages.participant.reading import RunReader


def run_of(path, kept):
    files = SimpleNamespace(bold=[str(path)])
    return SimpleNamespace(timeline=SimpleNamespace(run=files, kept=kept))


@pytest.mark.parametrize("name", ["bold.nii", "bold.nii.gz"])
@pytest.mark.parametrize("stored_as", ["<i2", ">i2", "u1", "<f4", "<f8"])
def test_a_run_reads_as_in_nibabel_after_a_first_look(tmp_path, rng, name, stored_as):
    header = nib.Nifti1Header(endianness=">" if stored_as[0] == ">" else "<")
    header.set_data_dtype(stored_as)
    nib.save(nib.Nifti1Image(rng.normal(900, 9, (4, 5, 6, 11)), np.eye(4), header), tmp_path / name)
    kept, locations = np.arange(11) % 4 > 0, np.arange(3, 120, 2)
    expected = nib.load(tmp_path / name).get_fdata().reshape(120, 11, order="F")[locations].T[kept]
    run = run_of(tmp_path / name, kept)
    reader = RunReader(locations, tmp_path, read_ahead=False)
    np.testing.assert_allclose(reader.sample(0, [run]), expected, rtol=1e-6)
    blocks = [block.copy() for block in reader.blocks(0, run)]
    np.testing.assert_allclose(np.vstack(blocks), expected, rtol=1e-6)
    assert [path.name for path in tmp_path.iterdir()] == [name]


@pytest.mark.parametrize(("stored_as", "n_waiting"), [("f4", 1), ("f8", 0)])
def test_the_limit_on_waiting_volumes_counts_their_own_bytes(
    tmp_path, rng, monkeypatch, stored_as, n_waiting
):
    values = rng.normal(size=(4, 5, 6, 11))
    monkeypatch.setattr("simspace.stages.participant.reading._MOST_KEPT_BYTES", 4 * values.size)
    nib.save(nib.Nifti1Image(values.astype(stored_as), np.eye(4)), tmp_path / "bold.nii.gz")
    run = run_of(tmp_path / "bold.nii.gz", np.ones(11, bool))
    RunReader(np.arange(120), tmp_path, read_ahead=False).sample(0, [run])
    assert len(list(tmp_path.glob("*.bin"))) == n_waiting
