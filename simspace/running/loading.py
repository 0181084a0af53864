"""Loading libraries and compiled code once, before workers fork and would each hold a copy."""

import gc
import os
from collections.abc import Iterator
from importlib import import_module
from pathlib import Path

import numpy as np

from simspace.processes import worker_pool
from simspace.progress import Step, unwatched
from simspace.settings import Settings

_FEW_PERMUTATIONS = 30
"""Enough for a test to be run at all."""


def make_room_for_fonts(work: Path) -> None:
    """Matplotlib needs a folder to write to, and a container may have no home and no /tmp."""
    if not os.access(os.environ.get("HOME", ""), os.W_OK):
        os.environ.setdefault("MPLCONFIGDIR", str(work / "matplotlib"))


def importing(settings: Settings) -> Iterator[object]:
    """Import what every participant needs, a step at a time."""
    yield import_module("scipy.linalg")
    yield import_module("simspace.workflows.published")
    yield import_module("pandas")
    yield import_module("matplotlib.backends.backend_svg")
    yield import_module("nilearn.plotting")
    yield import_module("simspace.report.participant")
    if not settings.no_classification:
        yield import_module("simspace.stages.participant.classification")
    if settings.searchlight:
        yield import_module("simspace.stages.participant.searchlight")


def load_libraries(settings: Settings) -> None:
    list(importing(settings))
    gc.freeze()  # the collector's visits would unshare a worker's pages


def load_kernels(settings: Settings, with_group: bool) -> None:
    """After an install these take seconds to compile, so the group's go to another core."""
    if settings.no_classification:
        return
    from simspace.methods.classification.regions import classify_rois

    with Step("compiling"), worker_pool(1) as pool:
        if with_group:
            with unwatched():
                pool.submit(_compile_for_group, settings)
        patterns = [[0.0], [1.0], [0.0], [1.0]]
        labels = [0, 1, 0, 1]
        runs = [0, 0, 1, 1]
        classify_rois(patterns, labels, runs, {"any": [0]}, classifier=settings.classifier)
    gc.freeze()


def load_group(settings: Settings) -> None:
    """What the group level would otherwise load, or each of its figures' processes set up."""
    from simspace.plotting.charts import heat_map
    from simspace.report import page, rendering

    import_module("simspace.report.group")
    import_module("simspace.stages.group.export")
    _compile_for_group(settings)
    with page.drawing():
        rendering.svg_of(heat_map(np.eye(2), "ab", "ab", "any"))
    gc.freeze()


def _compile_for_group(settings: Settings) -> None:
    from simspace.methods.demoss.group import demoss
    from simspace.methods.statis.compromise import distatis

    on_a_line = [[abs(i - j) for j in range(4)] for i in range(4)]
    distatis([on_a_line] * 4, _FEW_PERMUTATIONS if settings.n_permutations else 0)
    if not settings.no_demoss:
        demoss([on_a_line] * 2, top_k=min(settings.top_k, 1))
