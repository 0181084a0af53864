"""BIDS studies with a planted geometry, under the events of public studies, in real noise."""

import json
import zlib
from dataclasses import dataclass, field

import nibabel as nib
import numpy as np
import pandas as pd
from scipy.spatial.distance import pdist, squareform
from scipy.special import gammainc

from benchmarks.real_noise import DATA, RealNoise

AFFINE = np.diag([3.0, 3, 3, 1])
PATCH = (10, 5)
"""A region's voxels. Regions lie side by side along the image's first axis."""
_DIMENSIONS = 4
_TAIL = 14.0
"""Seconds scanned after the last event."""


@dataclass(frozen=True)
class RealDesign:
    files: str
    """A pattern under the reference data's designs folder."""
    tr: float
    gain: float
    """The response to a lasting stimulus, in noise deviations, that gives a fair signal."""
    settings: dict = field(default_factory=dict)
    """What a user would have to say about the events."""
    evoked: object = "trial_type"
    """The column, or a function of the table, that labels each row's planted pattern."""

    def runs(self):
        """Each run's events as text, with the labels of their planted patterns in `evoked`."""
        paths = sorted(DATA.glob(f"designs/{self.files}"))
        tables = [pd.read_csv(path, sep="\t", dtype=str, keep_default_na=False) for path in paths]
        label = self.evoked if callable(self.evoked) else lambda table: table[self.evoked]
        return [table.assign(evoked=label(table)) for table in tables]


def _faces(events):
    """Each kind of face by its presentation: first, repeated at once, or repeated later."""
    return events.trigger.where(events.stim_type != "n/a", "n/a")


def _each_phase(events):
    """Only imagery has the geometry. Cues and ratings have other patterns for each category."""
    other = events.event_type + events.category_name
    labels = events.category_name.where(events.event_type == "imagery", other)
    return labels.where(events.category_name != "n/a", "n/a")


def _every_image(events):
    return events.test_image_nr.where(events.trial_type == "test", events.file_path)


DESIGNS = {
    "ds000105, blocks of pictures": RealDesign("ds000105/*", 2.5, 1.0),
    "ds000117, rapid faces": RealDesign(
        "ds000117/*", 2.0, 1.5, {"condition_column": "trigger", "nuisance_events": "999"}, _faces
    ),
    "ds000233, rapid clips": RealDesign("ds000233/*task-beh*", 2.0, 1.0),
    "ds001246, 50 images back to back": RealDesign(
        "ds001246/*perception*", 3.0, 0.6, {"condition_column": "stimulus_name"}, "stimulus_name"
    ),
    "ds001246, imagery among cues": RealDesign(
        "ds001246/*imagery*",
        3.0,
        1.0,
        {"condition_column": "category_name", "trials": "event_type=imagery"},
        _each_phase,
    ),
    "ds001499, unequal counts": RealDesign(
        "ds001499/*", 2.0, 3.0, {"condition_column": "ImgType"}, "ImgType"
    ),
    "ds004192, repeats among single images": RealDesign(
        "ds004192/*", 1.5, 10.0, {"condition_column": "test_image_nr"}, _every_image
    ),
}


def features(label):
    """A label's place in the geometry that everyone shares, at about unit length."""
    return np.random.default_rng(zlib.crc32(str(label).encode())).normal(size=_DIMENSIONS) / 2


def true_distances(labels, where=features):
    return squareform(pdist([where(label) for label in labels], "sqeuclidean"))


def recovery(distances, labels, where=features):
    """The correlation of a matrix of distances with the planted one."""
    upper = np.triu_indices(len(labels), 1)
    return np.corrcoef(distances[upper], true_distances(labels, where)[upper])[0, 1]


def random_order(rng, counts, interval=7.0, duration=1.0):
    """One run's events, with `counts[i]` trials of the condition `c{i}`."""
    labels = rng.permutation(np.repeat([f"c{i}" for i in range(len(counts))], counts))
    onsets = 10 + interval * np.arange(len(labels))
    return pd.DataFrame({"onset": onsets, "duration": duration, "trial_type": labels})


def evoked_signal(events, times, where=features, lag=0.0):
    """Volumes x dimensions. Rows evoke `evoked` or else `trial_type`, times any `strength`."""
    labels = events.get("evoked", events.get("trial_type"))
    events, labels = events[labels != "n/a"], labels[labels != "n/a"]
    since = times[:, None] - lag - events.onset.astype(float).to_numpy()
    rise, fall = (
        1.2 * gammainc(6, elapsed) - 0.2 * gammainc(16, elapsed)
        for elapsed in np.maximum([since, since - events.duration.astype(float).to_numpy()], 0)
    )
    places = np.array([where(label) for label in labels])
    return (rise - fall) * np.asarray(events.get("strength", 1.0)) @ places


def write_participant(
    root,
    label,
    runs,
    rng,
    *,
    tr=2.0,
    gain=1.0,
    n_regions=4,
    where=features,
    noise=1.0,
    lag=0.0,
    drift=None,
):
    """Add one person to the study in `root`, which gets `atlas.nii`. `runs` are events tables.

    Each person and region has the geometry in voxel patterns of its own. `drift(times)` gives
    volumes x time courses, in noise deviations, that have the same voxel patterns in every run.
    """
    folder = root / f"sub-{label}" / "func"
    folder.mkdir(parents=True)
    (root / "dataset_description.json").write_text('{"Name": "planted", "BIDSVersion": "1.10.0"}')
    (root / "task-planted_bold.json").write_text(json.dumps({"RepetitionTime": tr}))
    atlas = np.broadcast_to(1 + np.arange(n_regions)[:, None, None], (n_regions, *PATCH))
    nib.save(nib.Nifti1Image(atlas.astype(np.int16), AFFINE), root / "atlas.nii")
    source = RealNoise(rng, n_regions, np.prod(PATCH))
    loadings = None
    for number, events in enumerate(runs, 1):
        end = (events.onset.astype(float) + events.duration.astype(float)).max() + _TAIL
        times = np.arange(0, end, tr)
        signal = gain * evoked_signal(events, times, where, lag)
        if drift:
            signal = np.column_stack([signal, drift(times)])
        if loadings is None:
            loadings = rng.normal(size=(signal.shape[1], n_regions, np.prod(PATCH)))
        data = noise * source.run(len(times)) + np.tensordot(signal, loadings, axes=1)
        image = np.moveaxis(1000 + 10 * data, 0, -1).reshape(n_regions, *PATCH, -1)
        name = f"sub-{label}_task-planted_run-{number:02d}"
        nib.save(nib.Nifti1Image(image.astype(np.float32), AFFINE), folder / f"{name}_bold.nii")
        stated = events.drop(columns=["evoked", "strength"], errors="ignore")
        stated.to_csv(folder / f"{name}_events.tsv", sep="\t", index=False, na_rep="n/a")
