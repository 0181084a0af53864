from simspace.simulation.dataset import write_dataset
from simspace.simulation.options import Simulation
from tests.support import assert_in_the_manual, simspace, table

MOVIE = {"participants": 2, "runs": 1, "shape": (8, 8, 6), "regions": 2, "informative": 1}


def test_a_movie_goes_from_its_images_to_an_answer(tmp_path, out, capsys):
    write_dataset(bids := tmp_path / "bids", Simulation(**MOVIE, movie=True, scenes=8, signal=2))
    words = [bids, out, "group", "--movie", "--atlas", bids / "sourcedata/atlas.nii.gz"]
    assert simspace(*words, "--n-permutations", 199) == 0
    assert "People's responses rise and fall together in 1 of 2 regions" in capsys.readouterr().out
    assert (table(out, "isc").p_corrected <= 0.05).tolist() == [True, False, True]
    assert "needs 10 scenes" in table(out, "quality").note[0]
    assert_in_the_manual(out)

    assert simspace(*words, "--random-seed", 1, "--dry-run") == 0
    assert "sub-01 (up to date)" in capsys.readouterr().out


def test_a_task_without_events_points_to_the_flag(tmp_path, out, capsys):
    write_dataset(bids := tmp_path / "bids", Simulation(**MOVIE, movie=True))
    assert simspace(bids, out, "group", "--dry-run") == 66
    assert "give --movie" in capsys.readouterr().err
