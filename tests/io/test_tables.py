"""Tables as people and spreadsheets really save them."""

import numpy as np
import pytest
from scipy.io import savemat

from simspace.errors import DataError
from simspace.io import archive, files
from simspace.io.confounds import read_confounds
from simspace.io.events import read_events
from simspace.io.labels import read_labels
from simspace.io.matrices import Matrices, read_matrices
from simspace.io.participants import ParticipantsTable

SAVED = {
    "clean": lambda text: text,
    "windows": lambda text: "\ufeff" + text.replace("\n", "\r\n"),
    "commas": lambda text: text.replace("\t", ","),
    "decimal commas": lambda text: text.replace("\t", ";").replace(".", ","),
    "decimal commas, tabs": lambda text: text.replace(".", ","),
    "blank rows": lambda text: "\n" + text.replace("\n", "\n\t\t\n\n"),
    "title": lambda text: "Study 2, exported in May\n\n" + text,
    "padded title": lambda text: "Study 2\t\t\t\n" + text,
    "quoted": lambda text: "".join(
        '"' + line.replace("\t", '","') + '"\n' for line in text.splitlines()
    ),
    "spaces": lambda text: text.replace("\t", " \t "),
    "empty columns": lambda text: text.replace("\n", "\t\t\n"),
}


@pytest.fixture(params=SAVED)
def saved(request, tmp_path):
    def save(text):
        (tmp_path / "table.tsv").write_bytes(SAVED[request.param](text).encode())
        return tmp_path / "table.tsv"

    return save


def test_events(saved):
    events = read_events(
        saved("Onset\tDURATION\tTrial_Type\trt\n12.5\t1\tNA\t0.5\n2.25\tn/a\t01\t\n"),
        ["trial_type"],
    )
    assert (events.onsets.tolist(), events.durations.tolist()) == ([2.25, 12.5], [0, 1])
    assert events.conditions.tolist() == ["01", "NA"]


def test_confounds(saved):
    found = read_confounds(
        saved("CSF\tframewise_displacement\n1.5\tn/a\n2.5\t0.7\n5\t0.1\n"), "auto", 0.5, 3
    )
    assert found.regressors[:, 0].tolist() == [-1.5, -0.5, 2] and found.censored.tolist() == [
        False,
        True,
        False,
    ]


def test_labels(saved):
    assert read_labels(saved("Name\tIndex\nV 2\t7\nBackground\t0\nV1\t3\n")) == {3: "V1", 7: "V 2"}


def test_participants(saved):
    path = saved("Participant_ID\tage\tgroup\nsub-02\t31.5\tb\n1\t20\ta\nsub-03\tn/a\tn/a\n")
    found = ParticipantsTable(path, ["sub-01", "sub-02", "sub-03", "sub-04"])
    np.testing.assert_array_equal(found.values("age"), [20, 31.5, np.nan, np.nan])
    assert found.levels("group").tolist() == ["a", "b", "", ""]


@pytest.mark.parametrize(
    "text",
    [
        "condition\ta\tb\tc\na\t1\t0.2\t0.3\nb\t0.2\t1\t0.4\nc\t0.3\t0.4\t1\n",
        "\tc\ta\tb\na\t0.3\t1\t0.2\nb\t0.4\t0.2\t1\nc\t1\t0.3\t0.4\n",
        "A\tCondition\tB\tC\tnotes\n1\ta\t0.2\t0.3\tok\n0.2\tb\t1\t0.4\t\n0.3\tc\t0.4\t1\t\n",
        "a\tb\tc\n1\t0.2\t0.3\n0.2\t1\t0.4\n0.3\t0.4\t1\n",
        "1\t0.2\t0.3\n0.2\t1\t0.4\n0.3\t0.4\t1\n",
        "\ta\tb\tc\na\t1\t\t\nb\t0.2\t1\t\nc\t0.3\t0.4\t1\n",
    ],
)
def test_matrices(saved, text):
    found = read_matrices(saved(text), ("a", "b", "c"))
    assert found.conditions == ("a", "b", "c")
    assert found.values[0, 0].tolist() == [[1, 0.2, 0.3], [0.2, 1, 0.4], [0.3, 0.4, 1]]


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        (
            "1 Precentral_L 2001\r\n2 Precentral_R 2002\r\n\r\n",
            {1: "Precentral_L", 2: "Precentral_R"},
        ),
        (
            "# No. Label R G B A\n0 Unknown 0 0 0 0\n17 Left-Hippocampus 220 216 20 0\n",
            {17: "Left-Hippocampus"},
        ),
        ("name\nV1\nV2\n", {1: "V1", 2: "V2"}),
        ("1,Area 1\n4,Area 4\n", {1: "Area 1", 4: "Area 4"}),
        ("Background\nFrontal Pole\nInsula, left\n", {1: "Frontal Pole", 2: "Insula, left"}),
        (
            (
                '<atlas><header><type>Probabilistic</type></header><data><label index="0"'
                ' x="4">Pole</label></data></atlas>'
            ),
            {1: "Pole"},
        ),
        (
            (
                "<atlas><header><type>Label</type></header><data><label"
                ' index="1">Pole</label></data></atlas>'
            ),
            {1: "Pole"},
        ),
    ],
)
def test_plain_and_xml_labels(tmp_path, text, expected):
    (tmp_path / "labels.txt").write_text(text)
    assert read_labels(tmp_path / "labels.txt") == expected


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (b"onset,duration,trial_type\n1,5,2,face\n", "line 2, has more cells"),
        (
            b"onset\tduration\ttrial_type\n1,000\t0.5\tface\n",
            "line 2: '1,000' is not a plain number",
        ),
        (b"onset\tduration\ttrial_type\n2 s\t1\tface\n", "line 2: '2 s'"),
        (b"onset\tduration\ttrial_type\nn/a\t1\tface\n", "line 2: an event needs an onset"),
        (b'onset\tduration\ttrial_type\n1\t1\t"face\n9\t1\thouse\n', "quotation mark"),
        ("onset\tduration\ttrial_type\n".encode("utf-16"), "Save it as UTF-8"),
        (b"onset;duration;trial_type\n900;1;a\n1,200;1;b\n", "thousands or decimals"),
        (b"", "is empty"),
    ],
)
def test_ambiguous_events_name_the_cause(tmp_path, content, message):
    (tmp_path / "events.tsv").write_bytes(content)
    with pytest.raises(DataError, match=rf"events.tsv.*{message}"):
        read_events(tmp_path / "events.tsv", ["trial_type"])


def test_na_is_not_silently_a_group(tmp_path):
    (tmp_path / "participants.csv").write_text("participant_id,group\nsub-01,a\nsub-02,NA\n")
    with pytest.raises(DataError, match="a group or a missing value"):
        ParticipantsTable(tmp_path / "participants.csv", ["sub-01", "sub-02"]).levels("group")


def test_arrays_from_numpy_and_matlab(tmp_path, rng):
    stack = np.array([np.corrcoef(rng.normal(size=(3, 9))) for _ in range(3)])
    np.save(tmp_path / "a.npy", stack)
    savemat(
        tmp_path / "b.mat",
        {"rdms": stack.transpose(1, 2, 0), "labels": np.array(["x", "yy", "z"], object)},
    )
    for name, conditions in (("a.npy", ("1", "2", "3")), ("b.mat", ("x", "yy", "z"))):
        found = read_matrices(tmp_path / name)
        assert found.conditions == conditions and (found.values[:, 0] == stack).all()


@pytest.mark.parametrize("name", ["a.npy", "a.npz"])
def test_pickles_are_never_read(tmp_path, name):
    (np.save if name.endswith("y") else np.savez)(tmp_path / name, np.array([{"a": 1}], object))
    with pytest.raises(DataError, match="pickled objects are never read"):
        read_matrices(tmp_path / name)


def test_an_empty_corner_does_not_turn_entries_into_labels(tmp_path):
    path, rows = tmp_path / "m.csv", "{0},0,.3,.9\n{1},.3,0,.2\n{2},.9,.2,0"
    text = ",{0},{1},{2}\n" + rows
    path.write_text(text.format(0.5, 0.7, 0.4))
    with pytest.raises(DataError, match="empty first cell"):
        read_matrices(path)
    path.write_text("0" + text.format(0.5, 0.7, 0.4))
    assert read_matrices(path).values[0, 0, 0].tolist() == [0, 0.5, 0.7, 0.4]
    path.write_text("condition" + text.format(0.5, 0.7, 0.4))
    assert read_matrices(path).conditions == ("0.5", "0.7", "0.4")
    path.write_text(text.format(0.4, 0.5, 0.7))
    assert read_matrices(path).conditions == ("0.4", "0.5", "0.7")


@pytest.mark.parametrize("save", [np.savez, np.savez_compressed])
def test_a_users_archive_has_a_limit_that_our_own_lack(tmp_path, monkeypatch, save):
    monkeypatch.setattr(files, "MAX_ARRAY_BYTES", 5000)
    save(tmp_path / "theirs.npz", matrices=np.zeros((9, 9, 9)))
    with pytest.raises(DataError, match=r"theirs.npz holds over .* the limit"):
        read_matrices(tmp_path / "theirs.npz")
    ours = archive.save(tmp_path / "ours.npz", Matrices(np.zeros((9, 1, 9, 9))))
    assert archive.load(ours, Matrices).values.nbytes > 5000


@pytest.mark.parametrize(
    ("shape", "message"), [((40_000, 40_000), "40000 conditions"), ((9000, 999, 999), "64 GB")]
)
def test_an_array_past_a_limit_is_refused_unread(tmp_path, shape, message):
    np.lib.format.open_memmap(tmp_path / "sparse.npy", "w+", np.int8, shape)
    with pytest.raises(DataError, match=message):
        read_matrices(tmp_path / "sparse.npy")
