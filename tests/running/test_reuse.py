"""The group level without the images, on output of 0.1.0 (see tests/data) and of today's code."""

import errno
import json
import re
import shutil
from pathlib import Path

import pytest
from pandas.testing import assert_frame_equal, assert_series_equal

from simspace.io.beside import contents_of
from simspace.io.files import fingerprint
from simspace.io.series import Series
from simspace.running import jobs, provenance, release_0_1
from simspace.settings import DEFAULTS
from simspace.version import __version__
from tests.support import (
    QUICK,
    edit_image,
    edit_json,
    edit_table,
    only,
    results_of,
    simspace,
    table,
)

pytestmark = pytest.mark.usefixtures("undrawn")
FLAGS = (
    "-d fmriprep --atlas bids/sourcedata/atlas.nii.gz --searchlight 3 --model-column category "
    "--model bids/sourcedata/geometry.tsv --match-models --group-column group --covariate score "
    "--n-permutations 40"
)
TODAY = " ".join(map(str, (*QUICK, "--no-classification", "--atlas bids/sourcedata/atlas.nii.gz")))


@pytest.fixture
def command(tmp_path, monkeypatch, capsys):
    """Runs in a folder with `bids` and `out`, and gives the exit code and all that was said."""
    monkeypatch.chdir(tmp_path)

    def run(flags, level="group"):
        code = simspace("bids", "out", level, *flags.split())
        return code, "".join(capsys.readouterr())

    return run


@pytest.fixture
def old(released, tmp_path, command):
    shutil.copytree(released, tmp_path, dirs_exist_ok=True)
    return lambda flags="": command(f"{FLAGS} {flags}")


@pytest.fixture(scope="module")
def _made_today(_tiny, tmp_path_factory):
    folder = tmp_path_factory.mktemp("today")
    shutil.copytree(_tiny, folder / "bids", ignore=shutil.ignore_patterns("derivatives"))
    with pytest.MonkeyPatch.context() as patch:
        patch.chdir(folder)
        assert simspace("bids", "out", "participant", *TODAY.split()) == 0
    return folder


@pytest.fixture
def new(_made_today, tmp_path, command):
    shutil.copytree(_made_today, tmp_path, dirs_exist_ok=True)
    return lambda flags="", level="group": command(f"{TODAY} {flags}", level)


def remove(*patterns):
    for path in [path for pattern in patterns for path in Path().glob(pattern)]:
        shutil.rmtree(path) if path.is_dir() else path.unlink()


def remove_images(who="sub-*"):
    remove(f"bids/{who}/func/*.nii.gz")


def result(who, name):
    return only("out", f"{who}/func/*_{name}")


def edit_made_with(who, **values):
    path = result(who, "manifest.json")
    made_with = json.loads(path.read_text())["made_with"] | values
    edit_json(path, made_with={name: v for name, v in made_with.items() if v is not ...})


def assert_said(outcome, code, *parts):
    assert outcome[0] == code, outcome[1]
    for part in parts:
        assert part in outcome[1]
    assert "has no BOLD runs" not in outcome[1]


def group_results(folder):
    files = [*folder.glob("group/*.tsv"), *folder.glob("group/*.nii.gz")]
    return {file.name: file.read_bytes() for file in files}


def test_results_of_0_1_0_give_its_group_tables_and_name_the_release(old, released):
    remove("out/group*")
    outcome = old()
    assert_said(outcome, 0, "7 participants", "simspace 0.1.0 published")
    assert "by name only" not in outcome[1]
    assert "simspace 0.1.0 published" in Path("out/group.html").read_text()
    published = (released / "out/group").glob("*.tsv")
    names = {path.stem.rpartition("_")[2] for path in published}
    changed = re.compile(
        "model|differences|peaks|assignments|coordinates|demoss(group)?$|quality|weights|axes"
        "|regionpairs"
    )
    unchanged = [name for name in names if not changed.search(name)]
    assert len(unchanged) >= 5
    for name in unchanged:
        assert_frame_equal(table("out", name), table(released / "out", name), atol=1e-6)
    # These have gained columns, or tests that the changelog describes.
    for name, column in (("quality", "mean_rv"), ("weights", "weight"), ("demoss", "n_correct")):
        assert_series_equal(table("out", name)[column], table(released / "out", name)[column])
    items = [
        table(out, "demossgroup").query("score == 'item'") for out in ("out", released / "out")
    ]
    assert_frame_equal(*(own.filter(regex="^(?!p_)") for own in items), atol=1e-6)
    assert_series_equal(*(own.p_value <= 0.05 for own in items))
    # These tests draw other permutations.
    for name in ("axes", "regionpairs", "quality"):
        now, before = table("out", name), table(released / "out", name)
        values = [column for column in before if not column.startswith("p_")]
        assert_frame_equal(now[values], before[values], atol=1e-6)
        strongest = before.p_value == before.p_value.min()
        assert_series_equal(now.p_value == before.p_value.min(), strongest)
    assert all(len(table("out", name)) for name in names)


def test_reports_of_0_1_0_are_remade_and_its_results_still_serve(old, command, released):
    remove("out/*.html")
    assert_said(command("--reports-only --participant-label 01"), 0, "from simspace 0.1.0")
    assert "from simspace 0.1.0" in Path("out/sub-01.html").read_text()
    assert group_results(Path("out")) == group_results(released / "out")
    assert_said(old("--dry-run"), 0, "7 participants", "simspace 0.1.0 published")


def test_reports_are_remade_without_their_figures(old, command):
    remove("out/*.html", "out/sub-01/figures")
    assert_said(command("--reports-only --participant-label 01", "participant"), 0)
    assert Path("out/sub-01.html").exists()
    assert list(Path("out/sub-01/figures").glob("*.svg"))


def test_a_report_that_cannot_be_remade_is_named_with_the_reason(old, command):
    remove("out/group*")
    result("sub-02", "quality.npz").unlink()
    assert_said(
        command("--reports-only --participant-label 01 02"),
        0,
        "No report for sub-02.",
        "sub-02_task-objects_quality.npz does not exist",
        "No report for group. It has no results yet.",
    )


def test_the_settings_file_of_0_1_0_serves_with_the_paths_that_the_group_needs(old, command):
    flags = "--config-file out/logs/settings.json --dry-run --model bids/sourcedata/geometry.tsv"
    outcome = command(f"{flags} --participants-file bids/participants.tsv")
    assert_said(outcome, 0, "7 participants", "by name only: atlas.nii.gz")


@pytest.mark.parametrize(
    "lost",
    [
        ["bids/derivatives"],
        ["bids/derivatives", "bids/sub-*"],
        ["bids/derivatives", "bids/sub-*", "bids/sourcedata/atlas*"],
        ["out/*.html", "out/sub-*/figures", "out/logs"],
    ],
)
def test_only_what_the_group_reads_must_be_here(old, lost):
    remove(*lost)
    assert_said(old("--dry-run"), 0, "7 participants")
    assert_said(old("--dry-run --participant-label 02 05"), 0, "(sub-02, sub-05)")


def test_preprocessed_images_without_the_raw_dataset_count_as_absent(old):
    remove("bids/sub-*")
    name = "sub-01_task-objects_run-01_space-MNI152NLin2009cAsym_desc-preproc_bold.nii.gz"
    Path("bids/derivatives/fmriprep/sub-01/func", name).touch()
    assert_said(old("--dry-run"), 0, "7 participants")


def test_stating_the_value_that_was_used_is_no_difference(old):
    flags = "--lag 0 --drift-cutoff 128 --task objects --space MNI152NLin2009cAsym --dry-run"
    assert_said(old(flags), 0, "7 participants")


@pytest.mark.parametrize(
    ("flags", "reason"),
    [
        ("--distance cosine", "sub-06, sub-07: --distance was auto, but is cosine now."),
        ("--lag 2.5", "--lag was 0, but is 2.5 now."),
        ("--no-classification", "--no-classification was off, but is on now."),
        ("--across-participants", "needs each run's patterns, which were not published."),
        ("--mask v1.nii", "--mask was not given, but is v1.nii now."),
        ("--atlas aal", "--atlas was atlas.nii.gz, but is atlas.nii.gz atlas-aal_"),
        ("--session-label 2", "--session-label was not given, but is 2 now."),
    ],
)
def test_a_setting_that_differs_is_named_with_both_values(old, released, flags, reason):
    assert_said(old(flags), 66, reason)
    assert group_results(Path("out")) == group_results(released / "out")


def test_results_of_another_task_are_named(old):
    assert_said(old("--task rest"), 18, "sub-01", "results only for task objects")


def test_a_changed_atlas_is_refused_for_0_1_0(old):
    edit_image("bids/sourcedata/atlas.nii.gz", lambda data: data[::-1])
    assert_said(old(), 66, "atlas.nii.gz", "is not the file that was used", "move one of them")


def pretend_0_1_0_had_masks(who, typed):
    """Its manifests list the participant's own mask, but hash those that were typed."""
    manifest = result(who, "manifest.json")
    settings = json.loads(manifest.read_text())["settings"] | {"mask": [f"{who}_v1.nii"]}
    described = {name: settings[name] for name in release_0_1._DEFAULTS}
    described |= {"code": release_0_1._CODE_FINGERPRINT, "mask": contents_of(typed.split())}
    for name in ("atlas", "model"):
        described[name] = contents_of(file.removeprefix("/data/") for file in settings[name])
    edit_json(manifest, settings=settings, recipe=fingerprint(described))


PLACEHOLDER, LISTED, ALONE = "sub-{subject}_v1.nii", "sub-01_v1.nii sub-02_v1.nii", "WHO_v1.nii"


@pytest.mark.parametrize(
    ("then", "now", "compared"),
    [
        (PLACEHOLDER, PLACEHOLDER, False),
        (LISTED, LISTED, True),
        (ALONE, LISTED, True),
        (ALONE, PLACEHOLDER, True),
    ],
)
def test_each_participants_own_mask_serves_for_0_1_0(old, then, now, compared):
    people = ("sub-01", "sub-02")
    for who in people:
        Path(f"{who}_v1.nii").write_text(who)
    for who in people:
        pretend_0_1_0_had_masks(who, then.replace("WHO", who))
    outcome = old(f"--dry-run --participant-label 01 02 --mask {now}")
    assert_said(outcome, 0, "2 participants")
    assert ("by name only" not in outcome[1]) == compared


def test_every_damaged_or_missing_file_is_named(old):
    result("sub-01", "similarity.npz").write_bytes(b"short")
    result("sub-02", "patterns.npz").unlink()
    spheres = result("sub-03", "spheres.npz")
    spheres.write_bytes(spheres.read_bytes()[:5000] + b"flip" + spheres.read_bytes()[5004:])
    result("sub-04", "manifest.json").write_text("{")
    result("sub-05", "manifest.json").unlink()
    edit_json(result("sub-06", "manifest.json"), settings=None)
    assert_said(
        old(),
        66,
        "sub-01_task-objects_similarity.npz is damaged: it has 5 bytes",
        "sub-02_task-objects_patterns.npz does not exist",
        "sub-03_task-objects_spheres.npz is damaged: it fails its checksum",
        "sub-04_task-objects_manifest.json is not valid JSON",
        "sub-05_task-objects_manifest.json does not exist",
        "sub-06_task-objects_manifest.json is damaged",
    )
    assert_said(old("--dry-run --participant-label 07"), 0, "1 participant (sub-07)")


def test_someone_who_left_the_dataset_does_not_return(old):
    remove("bids/derivatives", "bids/sub-*")
    edit_table("bids/participants.tsv", lambda rows: rows[rows.participant_id != "sub-03"])
    assert_said(old("--dry-run"), 0, "6 participants", "results are not used: sub-03")


def test_a_dataset_that_lists_nobody_takes_everyone(new):
    remove("bids/sub-*", "bids/participants.tsv")
    assert_said(new("--dry-run"), 0, "3 participants", f"simspace {__version__} published")


def test_those_with_images_are_recomputed_by_other_code_and_pooled_with_the_rest(new, monkeypatch):
    monkeypatch.setattr(jobs, "code_fingerprint", lambda: "an edited checkout")
    remove("bids/sub-01/*")
    edit_json(result("sub-01", "manifest.json"), release="0.1.5")
    link = only("bids", "sub-03/func/*run-02_bold.nii.gz")
    link.unlink()
    link.symlink_to("dropped")
    assert_said(
        new(),
        0,
        "1 participant to compute",
        "(sub-01) are not here, so the results that simspace 0.1.5 published",
        f"(sub-03) are not here, so the results that simspace {__version__} published",
    )
    assert table("out", "weights").participant_id.unique().tolist() == [
        "sub-01",
        "sub-02",
        "sub-03",
    ]


def test_patterns_are_analysed_again_as_a_fresh_run_would_with_or_without_the_images(
    new, monkeypatch
):
    flags = (
        "--participant-label 01 02 --distance cosine --searchlight 3 --no-demoss --random-seed 5"
    )
    Path("out").rename("earlier")
    assert_said(new(flags, "participant"), 0)
    Path("out").rename("fresh")
    monkeypatch.delattr(Series, "blocks")
    shutil.copytree("earlier", "out")
    assert_said(new(flags, "participant"), 0, "sub-02: the patterns are unchanged")
    assert own_results("out") == own_results("fresh")

    remove("out", "bids/sourcedata")
    remove_images()
    shutil.copytree("earlier", "out")
    assert_said(new(flags), 0, "2 participants to compute", "--distance was auto, but is cosine")
    assert own_results("out") == own_results("fresh")
    assert "to compute" not in new(flags)[1]


def own_results(folder):
    return {name: data for name, data in results_of(folder).items() if re.match("sub-0[12]", name)}


@pytest.mark.parametrize(
    ("flags", "reason"),
    [
        ("--hrf glover", "--hrf was spm, but is glover now"),
        ("--sphere a=0,0,0,9", "--sphere was not given"),
        ("--model-column category", "published without the column 'category'"),
        ("--participant-label 02", "sub-02_task-objects_trials.npz does not exist"),
    ],
)
def test_what_published_patterns_cannot_give_is_refused(new, flags, reason):
    remove_images()
    result("sub-02", "trials.npz").unlink()
    before = results_of("out")
    assert_said(new(f"--random-seed 1 {flags}"), 66, reason)
    assert results_of("out") == before


def test_trial_patterns_need_be_here_only_if_the_group_reads_them(new):
    remove_images()
    result("sub-02", "trials.npz").unlink()
    assert_said(new("--dry-run"), 0, "3 participants")
    assert_said(new("--across-participants"), 66, "sub-02_task-objects_trials.npz does not exist")


def test_a_full_disk_does_not_lose_patterns_that_cannot_be_made_again(new, monkeypatch):
    def full(*_):
        raise OSError(errno.ENOSPC, "No space left on device")

    remove_images()
    with monkeypatch.context() as patch:
        patch.setattr(shutil, "copyfile", full)
        assert_said(new("--participant-label 01 --random-seed 1"), 74)
    assert not list(Path("out/sub-01").glob("func/*_manifest.json"))
    assert_said(new("--participant-label 01"), 0, "1 participant to compute")


def test_the_participant_level_points_to_the_results(new):
    remove_images()
    assert_said(new(level="participant"), 66, "run the group level")


def test_someone_with_neither_images_nor_results_is_named(new):
    remove_images()
    remove("out/sub-02")
    assert_said(new("--dry-run"), 0, "2 participants", "sub-02 has neither images here nor")


def test_a_missing_file_is_an_error_where_the_images_are_here(new):
    remove("bids/sub-02/func/*run-01_events.tsv")
    assert_said(new("--dry-run"), 66, "No results for sub-02", "has no events.tsv")


def test_a_file_is_known_by_its_contents(new, command):
    remove_images()
    Path("bids/sourcedata/atlas.nii.gz").rename("renamed.nii.gz")
    renamed = TODAY.replace("bids/sourcedata/atlas", "renamed") + " --dry-run"
    assert_said(command(renamed), 0, "3 participants")
    shutil.copy("renamed.nii.gz", "bids/sourcedata/atlas.nii.gz")
    edit_table("bids/sourcedata/atlas.tsv", lambda names: names.replace("empty-4", "other"))
    assert_said(new(), 66, "atlas.tsv is not the file that was used")


def test_participants_who_used_different_files_of_one_name_are_not_pooled(new):
    remove_images()
    remove("bids/sourcedata")
    edit_made_with("sub-02", atlas=[{"atlas.nii.gz": "another"}])
    assert_said(
        new(), 66, "differ in atlas.nii.gz", "for sub-01, sub-03; digest another for sub-02"
    )


@pytest.mark.parametrize(
    "given", ["sub-{subject}/v1.nii", "sub-01/v1.nii sub-02/v1.nii sub-03/v1.nii"]
)
def test_each_participants_own_mask_is_compared(new, given):
    remove_images()
    for who in ("sub-01", "sub-02", "sub-03"):
        Path(who).mkdir()
        Path(who, "v1.nii").write_text(who)
        edit_made_with(who, mask=[provenance.digests_of(f"{who}/v1.nii")])
    assert_said(new(f"--dry-run --mask {given}"), 0, "3 participants")
    Path("sub-02/v1.nii").write_text("redrawn")
    assert_said(new(f"--mask {given}"), 66, "  sub-02: --mask:", "sub-02/v1.nii is not the file")


def test_results_of_a_newer_release_serve_only_if_they_are_understood(new):
    remove_images()
    for who in ("sub-01", "sub-02", "sub-03"):
        edit_json(result(who, "manifest.json"), release="9.0")
    assert_said(new("--dry-run"), 0, "simspace 9.0 published")
    edit_json(result("sub-01", "manifest.json"), manifest_version=99)
    edit_made_with("sub-02", smoothing=4)
    edit_made_with("sub-03", estimator="future")
    newer = "A newer simspace (9.0) wrote"
    assert_said(new(), 66, *(f"sub-0{n}: {newer}" for n in (1, 2, 3)), "smoothing", "--estimator")


@pytest.mark.parametrize("recorded", ["glover", ...], ids=["changed default", "added setting"])
def test_an_earlier_default_serves_unless_another_value_is_stated_or_pooled(
    new, monkeypatch, recorded
):
    assert DEFAULTS["hrf"] == "spm"
    monkeypatch.setitem(provenance.FORMER_VALUES, "hrf", "glover")
    for who in ("sub-01", "sub-02"):
        edit_made_with(who, hrf=recorded)
        remove_images(who)
    both = "--participant-label 01 02"
    assert_said(new(both), 0, "2 participants")
    used = json.loads(only("out", "group/*_manifest.json").read_text())["settings"]
    assert used["hrf"] == "glover"
    assert_said(new(f"{both} --hrf glover --dry-run"), 0, "2 participants")
    assert_said(new(f"{both} --hrf spm"), 66, "--hrf was glover, but is spm now")
    mixed = "differ in --hrf: glover for sub-01, sub-02; spm for sub-03"
    assert_said(new(), 66, mixed)
    remove_images()
    assert_said(new(), 66, mixed)


def test_results_do_not_serve_once_their_events_or_timing_are_corrected(new):
    remove_images()
    sidecars = list(Path("bids").glob("**/*_bold.json"))
    for sidecar in sidecars:
        edit_json(sidecar, Instructions="Look at the pictures.")
    remove("bids/sub-03/func/*_events.tsv")
    assert_said(new("--dry-run"), 0, "3 participants")

    events = only("bids", "sub-02/func/*run-01_events.tsv")
    edit_table(events, lambda rows: rows.assign(trial_type=rows.trial_type.to_numpy()[::-1]))
    before = results_of("out")
    for flags in ("", "--random-seed 1"):
        assert_said(new(flags), 66, f"  sub-02: Changed since the results were made: {events.name}")
    assert results_of("out") == before

    for sidecar in sidecars:
        edit_json(sidecar, RepetitionTime=0.7)
    assert_said(new("--participant-label 01"), 66, "Changed since", "_bold.json")


def test_a_mistyped_exclusion_is_refused_without_the_images(new):
    remove_images()
    assert_said(new("--dry-run --exclude-runs sub-20_*run-1"), 64, "matches no run")
