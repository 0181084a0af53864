import nibabel as nib
import numpy as np
import pandas as pd
import pytest

import simspace as api
from simspace.dataset.regions import for_participant
from simspace.dataset.study import Study
from simspace.errors import DataError
from simspace.io import series
from simspace.settings import Settings
from simspace.stages.participant.betas import import_betas
from simspace.stages.preflight import preview
from simspace.values import ParticipantFiles
from tests.dataset.empty import write
from tests.support import QUICK, similarity, simspace


@pytest.mark.parametrize("extension", [".nii.gz", ".img", "4d"])
def test_patterns_estimated_elsewhere_give_the_functions_distances(
    bids, out, tmp_path, rng, extension, monkeypatch
):
    monkeypatch.setattr(series, "_BLOCK_BYTES", 1)  # so that the 4D image comes in several blocks
    data, rows = rng.normal(size=(4, 4, 3, 9)).astype(np.float32), []
    data[0] = np.nan
    nib.save(nib.Nifti1Image(data, np.eye(4)), tmp_path / "all.nii")
    for index in range(9):
        name = "all.nii" if extension == "4d" else f"beta_{index}{extension}"
        if extension != "4d":
            nib.save(nib.Nifti1Image(data[..., index], np.eye(4)), tmp_path / name)
        rows.append(
            ("01", name, "abc"[index % 3], index // 3, index if extension == "4d" else "n/a")
        )
    listed = pd.DataFrame(
        rows[::-1], columns=["participant_id", "file", "condition", "run", "volume"]
    )
    listed.to_csv(tmp_path / "betas.csv", index=False)
    assert simspace(bids, out, "participant", "--betas", tmp_path / "betas.csv", *QUICK) == 0
    expected = api.distances(
        data[1:].reshape(-1, 9).T, [*"abc"] * 3, np.arange(9) // 3, "crossnobis"
    )
    np.testing.assert_allclose(1 - similarity(out)["matrices"][0], expected, atol=1e-5)


def test_a_dry_run_counts_the_runs_of_betas(bids, out, tmp_path, rng, capsys):
    nib.save(nib.Nifti1Image(rng.normal(size=(4, 4, 3, 6)), np.eye(4)), tmp_path / "all.nii")
    rows = "".join(f"01,all.nii,{'abc'[k % 3]},{k // 3},{k}\n" for k in range(6))
    (tmp_path / "betas.csv").write_text(f"participant_id,file,condition,run,volume\n{rows}")
    assert simspace(bids, out, "participant", "--betas", tmp_path / "betas.csv", "--dry-run") == 0
    assert "2 runs, 6 patterns" in capsys.readouterr().out


def listed(folder, images):
    """A table of three conditions in two runs, for 4D images by name."""
    rows = ["participant_id,file,condition,run,volume"]
    for name, image in images.items():
        nib.save(image, folder / name)
        rows += [f"01,{name},{'abc'[i % 3]},{i // 3 + 1},{i}" for i in range(6)]
    (folder / "betas.csv").write_text("\n".join(rows))
    return str(folder / "betas.csv")


def imported(folder, data, **options):
    table = listed(folder, {"all.nii": nib.Nifti1Image(data, np.eye(4))})
    return import_betas("sub-01", table, None, Settings(**options))


@pytest.mark.parametrize("volumes", [slice(3, 6), 4])
def test_zeros_outside_a_mask_are_missing(tmp_path, rng, volumes):
    data = rng.normal(size=(4, 4, 3, 6))
    data[0, ..., volumes] = 0
    assert imported(tmp_path, data).patterns.shape == (6, 36)


@pytest.mark.parametrize("fill", [0, np.nan])
def test_an_empty_beta_is_named(tmp_path, rng, fill):
    data = rng.normal(size=(4, 4, 3, 6))
    data[..., 4] = fill
    with pytest.raises(DataError, match=r"zero or missing in \S*all.nii \(volume 4\)"):
        imported(tmp_path, data)


def test_a_beta_copied_to_another_run_is_refused_unless_that_is_excluded(tmp_path, rng):
    data = rng.normal(size=(4, 4, 3, 6))
    data[..., 4] = 2 * data[..., 1] + 1
    with pytest.raises(DataError, match=r"volume 1.*volume 4\) are the same pattern"):
        imported(tmp_path, data)
    assert len(imported(tmp_path, data, exclude_runs="sub-01_*run-2").patterns) == 3


def test_hemispheres_are_joined(tmp_path, rng):
    data = rng.normal(size=(2, 6, 20)).astype(np.float32)
    images = {
        f"hemi-{side}_betas.func.gii": nib.GiftiImage(
            darrays=[nib.gifti.GiftiDataArray(row) for row in half]
        )
        for side, half in zip("RL", data[::-1])
    }
    found = import_betas("sub-01", listed(tmp_path, images), None, Settings())
    np.testing.assert_array_equal(found.patterns, np.hstack(data))


def test_the_name_of_a_beta_decides_its_space(tmp_path):
    def check(space):
        image = nib.Nifti1Image(np.ones((2, 2, 2, 6)), None)
        image.set_sform(np.eye(4), "scanner")
        table = listed(write(tmp_path), {f"space-{space}_betas.nii": image})
        image.set_sform(np.eye(4), "mni")
        nib.save(image, tmp_path / "atlas.nii")
        settings = Settings(betas=table, atlas=tmp_path / "atlas.nii")
        for_participant(settings, Study(tmp_path, settings).files("sub-01"), ["sub-01"])

    check("MNI152NLin6Asym")
    with pytest.raises(DataError, match="in T1w space"):
        check("T1w")


def previewed(folder, data):
    table = listed(folder, {"all.nii": nib.Nifti1Image(data, np.eye(4))})
    with (folder / "betas.csv").open("a") as stream:
        stream.write("\n01,cue.nii,n/a,1,n/a")
    files = ParticipantFiles("sub-01", betas=((str(folder / "all.nii"),),))
    return preview(files, Settings(betas=table), reading_betas=True)


def test_a_preview_counts_the_voxels_and_the_unused_rows_of_betas(tmp_path, rng):
    data = rng.normal(5, 5, size=(4, 4, 3, 6)) ** 2  # dim in places, as a brain's image is not
    data[0] = 0
    seen = previewed(tmp_path, data)
    assert seen.work.n_voxels == 36
    assert "1 row without a condition" in seen.notes[0]


@pytest.mark.parametrize("volume", [0, 4])
def test_a_preview_names_empty_and_copied_betas(tmp_path, rng, volume):
    data = rng.normal(size=(12, 12, 12, 6))
    data[..., volume] = np.nan
    with pytest.raises(DataError, match=rf"zero or missing in \S*all.nii \(volume {volume}\)"):
        previewed(tmp_path, data)
    data[..., volume] = 2 * data[..., 5 - volume]
    with pytest.raises(DataError, match="the same pattern in different runs"):
        previewed(tmp_path, data)


@pytest.mark.parametrize("rule", ["session=1", "session=01", "session!=2"])
def test_a_filter_finds_a_session_however_its_number_is_written(tmp_path, rng, rule):
    nib.save(nib.Nifti1Image(rng.normal(size=(4, 4, 3, 4)), np.eye(4)), tmp_path / "all.nii")
    sessions = ["01", "ses-1", "1.0", "02"]
    rows = "".join(f"01,all.nii,a,{k},{k},{session}\n" for k, session in enumerate(sessions))
    table = tmp_path / "betas.csv"
    table.write_text(f"participant_id,file,condition,run,volume,session\n{rows}")
    assert import_betas("sub-01", str(table), None, Settings(trials=rule)).sessions == ("1",) * 3
