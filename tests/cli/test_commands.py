import json
import re
import subprocess
import sys

import pytest

from tests.support import QUICK, edit_table, results_of, run_file, simspace, start

ONE = ("--participant-label", "01")


@pytest.mark.parametrize(
    ("words", "code", "message"),
    [
        (["everyone"], 17, "participant or group"),
        (["group", "--participant-label", "99"], 18, "no sub-99"),
        (["subject", "--participant-label", "99"], 18, "no sub-99"),
        (["dataset", "--covariate", "height"], 65, "no column 'height'"),
        (["group", "--task", "rest"], 18, "no run with task rest"),
        (["group", "--estimator", "best"], 64, "invalid choice"),
        (["group", "--n-permutations", "-1"], 64, "from 0 to"),
        (["group", "--mem", "20M"], 64, "Raise --mem"),
        (["group", "--use-plugin", "SLURMGraph"], 64, "--write-slurm"),
        (["group", "--covariate", "height"], 65, "no column 'height'"),
        (["group", "--mask", "nowhere.nii"], 66, "nowhere.nii does not exist"),
        (["group", "-d", "qsiprep"], 66, "no sub-* folders"),
        (["group", "--reports-only"], 66, "no finished results"),
    ],
)
def test_mistakes_get_a_message_and_an_exit_code_and_write_nothing(
    bids, out, capsys, words, code, message
):
    assert simspace(bids, out, *words) == code
    assert message in capsys.readouterr().err and not out.exists()


def test_wrong_folders_are_refused(bids, out, tmp_path):
    (tmp_path / "file").touch()
    assert simspace(bids, bids, "group") == 64
    assert simspace(bids, bids / "derivatives/fmriprep", "group") == 73
    assert simspace(bids, tmp_path / "file/out", "group") == 73
    assert simspace(tmp_path / "nowhere", out, "group") == 66
    assert simspace(bids / "sourcedata", out, "group") == 16


def test_a_dry_run_lists_the_plan_and_every_problem(bids, out, capsys):
    run_file(bids, "events.tsv", 1, "sub-02").unlink()
    edit_table(
        run_file(bids, "events.tsv", 2, "sub-03"), lambda events: events.drop(columns="duration")
    )
    run_file(bids, "bold.nii.gz", 3, "sub-03").write_text("")
    assert (
        simspace(bids, out, "group", "--atlas", bids / "sourcedata/atlas.nii.gz", "--dry_run") == 66
    )
    printed = capsys.readouterr()
    for part in ("sub-01: 3 runs", "castle (3)", "empty-4 (50 voxels)", "raw images"):
        assert part in printed.out
    for part in ("sub-02_task-objects_run-01", "'duration'", "run-03_bold"):
        assert part in printed.err
    assert not out.exists()


def test_a_slower_machine_is_given_a_longer_estimate(bids, out, capsys, monkeypatch):
    minutes = []
    for factor in (100, 300):
        monkeypatch.setattr("simspace.running.pace.slowness", lambda factor=factor: factor)
        assert simspace(bids, out, "group", "--dry-run") == 0
        minutes.append(int(re.search(r"about (\d+) minutes", capsys.readouterr().out)[1]))
    assert minutes[1] == pytest.approx(3 * minutes[0], abs=2)


def test_slurm_jobs_ask_for_no_more_than_is_allowed(bids, out, tmp_path):
    assert simspace(bids, out, "group", "--mem", "580M", "--write-slurm", tmp_path / "jobs") == 0
    scripts = "".join(path.read_text() for path in tmp_path.glob("jobs/*.sbatch"))
    assert re.findall(r"--mem[= ](\d+)M", scripts) == ["580"] * 4


def test_a_reader_that_leaves_early_is_not_taken_for_a_failing_disk(bids, out):
    process = start(bids, out, "group", "--dry-run")
    process.stdout.close()
    with process:
        assert process.stderr.read() == ""
    assert process.returncode == 141


@pytest.mark.usefixtures("undrawn")
def test_the_saved_settings_reproduce_a_run(bids, out, tmp_path, monkeypatch):
    monkeypatch.chdir(bids)
    options = (
        "--preset",
        "shinkareva2011",
        "--estimator",
        "glm",
        "--atlas",
        "sourcedata/atlas.nii.gz",
        "-d",
        "fmriprep",
    )
    assert (
        simspace(
            bids, out, "participant", "--participant_label", "sub-01", *options, "--random-seed", 5
        )
        == 0
    )
    monkeypatch.chdir(tmp_path)
    assert simspace(bids, "again", "participant", "--config-file", out / "logs/settings.json") == 0
    assert results_of(tmp_path / "again") == results_of(out)


def test_reports_are_remade_and_graphs_drawn(bids, out):
    assert simspace(bids, out, "group", *ONE, *QUICK, "--write-graph") == 0
    expected = results_of(out)
    for page in out.glob("*.html"):
        page.unlink()
    assert simspace(bids, out, "group", "--reports-only") == 0
    assert (
        results_of(out) == expected
        and "similarity" in (out / "logs/graph-participant.dot").read_text()
    )


def test_help_loads_no_scientific_library():
    code = (
        "import sys; from simspace.cli import app, matrices, simulate;"
        " [m.build_parser().format_help() for m in (app, matrices, simulate)]; sys.exit('numpy' in"
        " sys.modules)"
    )
    assert subprocess.run([sys.executable, "-c", code]).returncode == 0


def test_boutiques_accepts_the_descriptor_and_builds_a_command_that_parses(tmp_path):
    import boutiques

    from simspace.cli.app import build_parser

    (tmp_path / "tool.json").write_text(start("--bids-exec-spec").communicate()[0])
    boutiques.validate(str(tmp_path / "tool.json"))
    ids = {item["id"] for item in json.loads((tmp_path / "tool.json").read_text())["inputs"]}
    assert {"AnalysisLevel", "Help", "InputDataset", "OutputLocation", "ToolVersion"} <= ids
    required = {"InputDataset": ["in"], "OutputLocation": "out", "AnalysisLevel": "dataset"}
    given = {"task": ["a", "b"], "lag": 2.5, "dry_run": True}
    (tmp_path / "call.json").write_text(json.dumps(required | given))
    command = boutiques.execute(
        "simulate", str(tmp_path / "tool.json"), "-i", str(tmp_path / "call.json")
    ).stdout
    assert command.split()[1:4] == ["in", "out", "dataset"]
    assert given.items() <= vars(build_parser().parse(command.split()[1:])).items()
