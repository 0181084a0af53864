from types import SimpleNamespace

import nibabel as nib
import numpy as np
import pytest

from simspace.stages.participant.reading import RunReader


@pytest.mark.parametrize("name", ["bold.nii", "bold.nii.gz"])
@pytest.mark.parametrize("stored_as", ["<i2", ">i2", "u1", "<f4", "<f8"])
def test_a_run_reads_as_in_nibabel_after_a_first_look(tmp_path, rng, name, stored_as):
    header = nib.Nifti1Header(endianness=">" if stored_as[0] == ">" else "<")
    header.set_data_dtype(stored_as)
    nib.save(nib.Nifti1Image(rng.normal(900, 9, (4, 5, 6, 11)), np.eye(4), header), tmp_path / name)
    kept, locations = np.arange(11) % 4 > 0, np.arange(3, 120, 2)
    expected = nib.load(tmp_path / name).get_fdata().reshape(120, 11, order="F")[locations].T[kept]
    bold = SimpleNamespace(bold=[str(tmp_path / name)])
    run = SimpleNamespace(timeline=SimpleNamespace(run=bold, kept=kept))
    reader = RunReader(locations, tmp_path, read_ahead=False)
    np.testing.assert_allclose(reader.sample(0, [run]), expected, rtol=1e-6)
    blocks = [block.copy() for block in reader.blocks(0, run)]
    np.testing.assert_allclose(np.vstack(blocks), expected, rtol=1e-6)
    assert [path.name for path in tmp_path.iterdir()] == [name]
