import os
import pickle
import unicodedata

import pytest

from seta import SetaError
from seta.data import UnreadableSample, load_samples

PETS = {"cat/1.png": 1, "cat/night/1.png": 2, "dog/1.png": 3, "dog/é b.PNG": 4}
EXPECTED = [(name, level, name[:3]) for name, level in PETS.items()]
JUNK = {".DS_Store": "x", "cat/._1.png": "x", "__MACOSX/cat/1.png": "x", "dog/Thumbs.db": "x"}


def test_subfolders_are_classes_and_junk_is_noted(write, summary):
    samples = load_samples(write(PETS | JUNK | {"SOURCE.md": "x"}))
    assert summary(samples) == EXPECTED
    assert samples.from_files
    assert "SOURCE.md" in samples.notes[1] and ".DS_Store" in samples.notes[0]


@pytest.mark.parametrize("wrapper, slash", [("", "/"), ("pets/", "/"), ("pets/", "\\")])
def test_a_zip_reads_as_its_folder_does(write_zip, summary, wrapper, slash):
    files = {(wrapper + name).replace("/", slash): level for name, level in PETS.items()}
    path = write_zip(files | {"__MACOSX/._pets": "x"})
    assert summary(load_samples(path)) == EXPECTED
    assert summary(load_samples(path.parent)) == EXPECTED


def test_unflagged_utf8_names_from_macos_are_decoded(write_zip):
    path = write_zip({"XXX.png": 1})
    decomposed = unicodedata.normalize("NFD", "é").encode()
    path.write_bytes(path.read_bytes().replace(b"XXX", decomposed))
    assert load_samples(path).ids == ["é.png"]


def test_a_name_that_is_not_utf8_still_gives_a_storable_id(write, summary):
    folder = write({os.fsdecode(b"caf\xe9.png"): 1})
    assert summary(load_samples(folder)) == [("caf\\xe9.png", 1, None)]


@pytest.mark.parametrize(
    "names, labels",
    [
        (["images/a.png", "images/b.png"], [None, None]),
        (["set/images/cat/a.png", "set/images/dog/a.png"], ["cat", "dog"]),
        (["train/cat/a.png", "val/dog/a.png"], ["cat", "dog"]),
        (["train/images/a.png", "val/images/a.png"], [None, None]),
        (["bus/a.png", "train/a.png"], ["bus", "train"]),
        (["train/train/a.png", "val/bus/a.png"], ["train", "bus"]),
        (["a.png", "cat/a.png"], [None, "cat"]),
    ],
)
def test_wrappers_and_splits_are_not_classes(write, names, labels):
    assert [s.label for s in load_samples(write(dict.fromkeys(names, 0)))] == labels


def test_the_split_is_kept_in_meta(write):
    samples = load_samples(write({"train/cat/a.png": 0, "val/dog/a.png": 0}))
    assert [s.meta for s in samples] == [{"split": "train"}, {"split": "val"}]


def test_a_glob_takes_any_case_of_the_extension(write, summary):
    folder = write(PETS | JUNK)
    assert summary(load_samples(f"{folder}/**/*.png")) == EXPECTED
    assert summary(load_samples(f"{folder}/*")) == EXPECTED
    assert load_samples(f"{folder}/dog/*.png").ids == ["1.png", "é b.PNG"]


@pytest.mark.parametrize("form", ["{}", '"{}"', " {} ", "{}\\", "{}/../a [1]"])
def test_pasted_paths_and_brackets_in_names_are_understood(write, summary, form):
    assert summary(load_samples(form.format(write(PETS, into="a [1]")))) == EXPECTED


def test_one_unreadable_file_is_set_aside(write, summary):
    samples = load_samples(write({"a.png": 1, "b.png": "", "c.heic": "x", "d.png": 2}))
    with pytest.raises(UnreadableSample, match=r"'b\.png': the file is empty"):
        samples[1]
    with pytest.warns(UserWarning, match="skipped"):
        assert summary(samples) == [("a.png", 1, None), ("d.png", 2, None)]
    assert len(samples) == 4
    assert [error.id for error in samples.unreadable] == ["b.png", "c.heic"]


def test_a_pipe_and_a_loop_of_links_do_not_hang(write):
    folder = write({"a.png": 1})
    os.mkfifo(folder / "pipe.png")
    (folder / "again").symlink_to(folder)
    samples = load_samples(folder)
    assert samples.ids == ["a.png", "pipe.png"]
    assert "loop: again" in samples.notes[0]
    with pytest.raises(UnreadableSample, match="not a regular file"):
        samples[1]


def test_samples_are_decoded_anew_each_time(write):
    samples = load_samples(write({"a.png": 1}))
    assert samples[0].value.max() == 1
    write({"a.png": 2})
    assert samples[-1].value.max() == 2


def test_a_set_survives_slicing_and_the_trip_to_a_worker(write_zip, summary):
    samples = load_samples(write_zip(PETS))
    assert load_samples(samples) is samples
    assert summary(pickle.loads(pickle.dumps(samples[1::2]))) == EXPECTED[1::2]


def test_a_manifest_in_the_folder_gives_the_labels(write, summary):
    files = {"images/a.png": 1, "images/b.png": 2, "credits.csv": "file,by\na.png,x\nb.png,y"}
    samples = load_samples(write(files | {"labels.csv": "file,label\nb.png,dog"}))
    assert summary(samples) == [("images/b.png", 2, "dog")]
    assert "Skipped files not listed in labels.csv: images/a.png." in samples.notes


def test_a_side_table_without_labels_hides_no_image(write):
    samples = load_samples(write({"a.png": 1, "b.png": 2, "credits.csv": "file,by\nb.png,x"}))
    assert [(s.id, s.meta) for s in samples] == [("a.png", {}), ("b.png", {"by": "x"})]


def test_manifests_of_different_files_are_joined_and_rivals_refused(write, summary):
    files = {"a.png": 1, "b.png": 2, "1.csv": "path,label\na.png,x", "2.csv": "path,label\nb.png,y"}
    assert summary(load_samples(write(files))) == [("a.png", 1, "x"), ("b.png", 2, "y")]
    with pytest.raises(SetaError, match=r"Several manifests.*3\.csv"):
        load_samples(write({"3.csv": "path,label\nb.png,z"}))


def test_a_broken_manifest_beside_images_is_reported(write):
    samples = load_samples(write({"a.png": 1, "labels.json": '{\n"a.png": cat}'}))
    assert samples.ids == ["a.png"]
    assert "labels.json, line 2 is not valid JSON" in samples.notes[0]


def test_a_logo_beside_a_table_of_texts_is_not_taken_for_the_data(write):
    with pytest.raises(SetaError, match=r"the 4 in reviews\.csv, or logo\.png"):
        load_samples(write({"logo.png": 1, "reviews.csv": "text\na\nb\nc\nd"}))


def test_many_text_files_are_a_sample_each_and_one_is_lines(write, summary):
    many = write({"neg/1.txt": "bad\nfilm", "pos/1.txt": "good", "README.txt": "x"})
    assert summary(load_samples(many)) == [
        ("neg/1.txt", "bad\nfilm", "neg"),
        ("pos/1.txt", "good", "pos"),
    ]
    one = write({"lines.txt": "a\n\nb\n", "LICENSE.txt": "x"}, into="one")
    assert summary(load_samples(one)) == [("0", "a", None), ("1", "b", None)]


def test_text_files_named_like_paperwork_among_their_kind_are_samples(write):
    folder = write({"notice_1.txt": "a", "notice_2.txt": "b", "source 3.txt": "c"})
    assert len(load_samples(folder)) == 3


def test_several_tables_are_joined_and_a_bad_one_counted(write):
    samples = load_samples(write({"a.csv": "text\nx", "b.jsonl": '{"text": "y"}', "c.json": "{"}))
    assert samples.ids == ["a.csv#0", "b.jsonl#0", "c.json"]
    with pytest.raises(UnreadableSample, match="not valid JSON"):
        samples[2]


@pytest.mark.parametrize(
    "name, message",
    [
        ("phots", "Did you mean 'photos'"),
        ("photos", r"no samples in .*notes\.docx"),
        ("photos/*.png", "Nothing matches"),
        ("photos/notes.docx", "no format that SETA reads"),
        ("x.pkl", "never loaded"),
        ("x.zip", "damaged or is not a zip"),
        ("x.pdf", r"x\.pdf: it is damaged"),
    ],
)
def test_a_source_with_nothing_to_read_says_why_in_one_line(write, name, message):
    folder = write(dict.fromkeys(["photos/notes.docx", "x.pkl", "x.zip", "x.pdf"], "x"))
    with pytest.raises(SetaError, match=message) as caught:
        load_samples(folder / name)
    assert "\n" not in str(caught.value)


def test_the_users_own_reader_gets_the_path(write, summary):
    def words(path):
        return path.read_text().split()

    folder = write({"a.xyz": "one two", "b.xyz": "three"})
    assert summary(load_samples(folder / "b.xyz", load=words)) == [("0", "three", None)]
    assert load_samples(folder / "*.xyz", load=words).ids == ["a.xyz#0", "a.xyz#1", "b.xyz#0"]
    with pytest.raises(SetaError, match=r"load= function failed on a\.xyz: ZeroDivisionError"):
        load_samples(folder / "a.xyz", load=lambda path: 1 / 0)
    with pytest.raises(SetaError, match="must return a sequence"):
        load_samples(folder / "a.xyz", load=lambda path: None)


@pytest.mark.parametrize(
    "name, count, label, meta",
    [
        ("coco", 115, "bear", {"objects"}),
        ("coco/images", 115, None, set()),
        ("coco/instances.json", 115, "bear", {"objects"}),
        ("receipts", 40, None, {"width", "height", "fields", "lines"}),
        ("spoken_orders", 60, "orderDrink", {"slots"}),
        ("squad", 1190, ["308"], {"context", "title", "paragraph"}),
        ("cifar10/test.npz", 10_000, "cat", set()),
    ],
)
def test_public_data_sets_load_as_they_come(real_data, name, count, label, meta):
    samples = load_samples(real_data(name))
    assert (len(samples), samples[0].label, set(samples[0].meta)) == (count, label, meta)
