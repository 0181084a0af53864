import numpy as np
import pytest

from simspace.errors import UsageError
from simspace.running.memory import GroupSize, Need, Use, group_need
from simspace.running.shares import Resources, group_share, participants_share
from simspace.settings import Settings


@pytest.mark.parametrize(
    ("cores", "threads", "memory", "expected"),
    [
        (8, None, 99, (4, 2)),
        (8, 4, 99, (2, 4)),
        (8, None, 9, (2, 1)),
        (8, None, 5, (1, 2)),
        (1, None, 99, (1, 1)),
    ],
)
def test_cores_threads_and_memory_are_honoured(cores, threads, memory, expected):
    share = participants_share(
        [Need(3, [Use(0, 1, most_threads=6)])] * 4, Resources(cores, threads, memory, work=None)
    )
    assert (share.n_processes, share.n_threads) == expected


@pytest.mark.parametrize(("gigabytes", "threads"), [(8, 4), (0.75, 2), (0.6, 1), (0.5, None)])
def test_the_group_searchlight_takes_the_threads_that_fit_in_memory(tmp_path, gigabytes, threads):
    np.savez(tmp_path / "spheres.npz", locations=np.zeros(100_000, np.int8))
    inputs = {"searchlight_files": [str(tmp_path / "spheres.npz")] * 20}
    need = group_need(GroupSize.of_files(inputs), Settings())
    resources = Resources(cores=4, threads=None, memory=int(gigabytes * 1e9), work=None)
    if threads:
        share = group_share(need, resources)
        assert share.n_threads == threads and share.memory <= resources.memory
    else:
        with pytest.raises(UsageError, match=r"group level needs about .* Raise --mem"):
            group_share(need, resources)


def test_a_step_with_few_threads_does_not_grow_with_the_others():
    need = Need(100, [Use(0, 50, most_threads=2), Use(10, 20)])
    assert [need.on(n_threads) for n_threads in (1, 4, 8)] == [150, 200, 270]


def test_a_movie_needs_room_for_the_null_of_every_voxel():
    size = GroupSize(n_participants=20, n_regions=1, n_conditions=96, n_centres=20 * 200_000)
    few, many = (group_need(size, Settings(movie=True, n_permutations=n)) for n in (1000, 2000))
    assert many.on(1) - few.on(1) == 4 * 200_000 * 1000


def test_no_analysis_holds_the_stack_of_a_large_study():
    size = GroupSize(n_participants=8, n_regions=400, n_conditions=1000, has_sessions=True)
    settings = Settings(model="a.tsv", group_column="group", statis="patterns", unlabelled=True)
    assert group_need(size, settings).on(2) < 3e9
