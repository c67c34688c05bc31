import json

import pytest

from seta import SetaError, limits
from seta.data import UnreadableSample, load_samples

IMAGES = {"img/a.png": 1, "img/é b.png": 2}
CLEAN = "path,label,site\nimg/a.png,007,Café\nimg/é b.png,NA,x\n"
EXPECTED = [("img/a.png", 1, "007"), ("img/é b.png", 2, "NA")]
RECORDS = [
    {"path": "img/a.png", "label": "007", "site": "Café"},
    {"path": "img/é b.png", "label": "NA", "site": "x"},
]
COLUMNS = {key: [record[key] for record in RECORDS] for key in RECORDS[0]}
TABLES = {
    "clean": CLEAN,
    "bom": CLEAN.encode("utf-8-sig"),
    "utf-16": CLEAN.encode("utf-16"),
    "utf-16 without a mark": CLEAN.encode("utf-16-be"),
    "windows-1252": CLEAN.encode("cp1252"),
    "decomposed accents": CLEAN.replace("é b", "e\u0301 b"),
    "semicolons": CLEAN.replace(",", ";"),
    "tabs": CLEAN.replace(",", "\t"),
    "excel hint": "sep=|\n" + CLEAN.replace(",", "|"),
    "crlf": CLEAN.replace("\n", "\r\n"),
    "cr": CLEAN.replace("\n", "\r"),
    "title": "Test set, March\n\n" + CLEAN,
    "title that is a column's name": "Image,,\n" + CLEAN,
    "title that names a file": "Exported from shots.pdf,,\nsource,cover.png\n" + CLEAN,
    "title over semicolons": "One, two, three, four\n" + CLEAN.replace(",", ";"),
    "empty rows": CLEAN.replace("\n", "\n,,\n\n"),
    "empty columns": "," + CLEAN.replace("\n", ",,\n,"),
    "header case": CLEAN.replace("path,label", "File Name,LABEL"),
    "unknown header": CLEAN.replace("path", "Foto"),
    "repeated header": CLEAN.replace("Café\n", "Café\npath,label,site\n"),
    "padding": CLEAN.replace(",", " , "),
    "joined with marks": CLEAN.replace("Café\n", "Café\n\ufeffpath,label,site\n").encode(
        "utf-8-sig"
    ),
    "markdown fence": f"```csv\n{CLEAN}```\n",
    "backslashes": CLEAN.replace("img/", ".\\img\\"),
    "path case": CLEAN.replace("img/a.png", "IMG/A.PNG"),
    "bare names": CLEAN.replace("img/", ""),
    "no extensions": CLEAN.replace(".png", ""),
    "another machine's paths": CLEAN.replace("img/", "C:\\Users\\ana\\img\\"),
    "paths from the project's root": CLEAN.replace("img/", "data/img/"),
}
DOCUMENTS = {
    "list": json.dumps(RECORDS, indent=2),
    "wrapped": json.dumps({"version": 1, "samples": RECORDS}),
    "by file": json.dumps({r["path"]: {"label": r["label"], "site": r["site"]} for r in RECORDS}),
    "columns": json.dumps(COLUMNS),
    "pandas": json.dumps({key: dict(enumerate(cells)) for key, cells in COLUMNS.items()}),
    "lines": "\r\n\r\n".join(map(json.dumps, RECORDS)),
    "comments and last commas": "// The set\n" + json.dumps(RECORDS).replace("}]", ",}, # end\n]"),
    "commented lines": "# The set\n" + ",\n".join(map(json.dumps, RECORDS)),
    "markdown fence": f"```json\n{json.dumps(RECORDS)}\n```",
    "padded labels": json.dumps(RECORDS).replace("007", " 007 "),
    "key case": json.dumps(RECORDS).replace('"label"', '"Label"', 1),
    "utf-16": json.dumps(RECORDS, ensure_ascii=False).encode("utf-16"),
}
FORMS = {f"{kind}.csv": text for kind, text in TABLES.items()}
FORMS |= {f"{kind}.json": text for kind, text in DOCUMENTS.items()}


@pytest.fixture
def load(write):
    return lambda name, content: load_samples(write(IMAGES | {name: content}) / name)


@pytest.mark.parametrize("name", FORMS)
def test_every_form_of_a_manifest_gives_the_same_samples(load, summary, name):
    samples = load(name, FORMS[name])
    assert summary(samples) == EXPECTED
    assert samples[0].meta == {"site": "Café"}


@pytest.mark.parametrize(
    "name, content",
    [
        ("a.csv", "img/a.png;007\nimg/é b.png;NA"),
        ("a.txt", "Path\tLabel\r\nimg/a.png\t007\r\nimg/é b.png\tNA".encode("utf-16")),
        ("a.json", '{"a.png": "007", "é b.png": "NA"}'),
        ("a.json", '[["a.png", "007"], ["é b.png", "NA"]]'),
    ],
)
def test_pairs_of_path_and_label_need_no_names(load, summary, name, content):
    assert summary(load(name, content)) == EXPECTED


def test_a_label_that_is_a_columns_name_is_not_taken_for_the_header(load):
    samples = load("a.csv", "img/a.png,image\nimg/é b.png,text")
    assert [sample.label for sample in samples] == ["image", "text"]


def test_a_list_of_paths_in_a_text_file_is_read_as_files(load, summary):
    assert summary(load("a.txt", "img/a.png\n")) == [("img/a.png", 1, None)]


def test_a_manifest_in_a_zip_finds_its_files_there(write_zip, summary):
    assert summary(load_samples(write_zip(IMAGES | {"list.csv": CLEAN}))) == EXPECTED


def test_a_missing_file_is_counted_and_not_replaced_by_a_namesake(load):
    samples = load("a.csv", "path\nimg/a.png\nother/a.png")
    with pytest.raises(UnreadableSample, match=r"other/a\.png.*no such file.*\(a\.csv, line 3\)"):
        samples[1]


def test_bare_names_that_fit_two_folders_are_refused_unless_the_manifest_names_one(write, summary):
    table = "path\n1.png"
    folder = write({"day/1.png": 1, "night/1.png": 2, "a.csv": table, "at_night.csv": table})
    assert summary(load_samples(folder / "at_night.csv")) == [("night/1.png", 2, None)]
    with pytest.raises(SetaError, match=r"several folders \(day, night\)"):
        load_samples(folder / "a.csv")


def test_bare_names_are_found_across_class_folders(write, summary):
    folder = write({"cat/1.png": 1, "dog/2.png": 2, "a.csv": "file,label\n1.png,x\n2.png,y"})
    assert summary(load_samples(folder)) == [("cat/1.png", 1, "x"), ("dog/2.png", 2, "y")]


def test_a_missing_folder_is_not_replaced_by_its_neighbour(load):
    with pytest.raises(SetaError, match="None of the files"):
        load("a.csv", "path\nother/a.png")


def test_texts_keep_their_quotes_line_breaks_and_ids(load, summary):
    samples = load("a.csv", 'ID,Text,Class\nq,"a, ""b""\r\nc",1\nq,5" nail,')
    assert summary(samples) == [("q", 'a, "b"\nc', "1"), ("q (2)", '5" nail', None)]
    assert "several lines from line 2" in samples.notes[0] and "more than once" in samples.notes[1]


@pytest.mark.parametrize(
    "name, content, texts",
    [
        ("a.csv", "text\none, two\nthree; four\ntext", ["one, two", "three; four", "text"]),
        ("a.csv", 'text\n"one, two"\nthree', ["one, two", "three"]),
        ("a.tsv", 'text\tlabel\n"No\tx\n"So" be it\ty', ['"No', '"So" be it']),
        ("a.txt", "one\u2028two\x0c!\r\n\r\n three ", ["one\u2028two\x0c!", "three"]),
        ("a.jsonl", '{"text": "a\u2028b"}', ["a\u2028b"]),
        ("a.tsv", 'text\tlabel\n"No\tx\nb\tx\n5"\ty', ['"No', "b", '5"']),
        ("a.json", r'["\ud83d\ude00", "\\ud83d"]', ["😀", r"\ud83d"]),
        ("a.json", '["a // b, ]", "# c",]', ["a // b, ]", "# c"]),
        ("a.csv", "text,label\na,x\ntext;,;b", ["a", "text;"]),
        ("a.csv", "text\nreview, then send\nb\nc", ["review, then send", "b", "c"]),
        ("a.txt", "\x1b[32mgo\x1b[0m", ["\x1b[32mgo\x1b[0m"]),
        ("a.txt", ("x" * 400_000 + "\n„Spaß“").encode("cp1252"), ["x" * 400_000, "„Spaß“"]),
        ("a.txt", "\ufeffпривет".encode("utf-16-be"), ["привет"]),
        ("a.json", '["one", "two"]', ["one", "two"]),
        ("a.csv", "text,label\n" + "x" * 200_000 + ",a", ["x" * 200_000]),
    ],
    ids=range(15),
)
def test_awkward_texts_are_read_whole(load, name, content, texts):
    assert [sample.value for sample in load(name, content)] == texts


@pytest.mark.parametrize(
    "name, content, cause",
    [
        ("a.csv", "text,label\nok,x\none, two,y", "line 3 has 3 cells"),
        ("a.csv", "text,label,\nok,x,\none, two,y", "line 3 has 3 cells"),
        ("a.csv", "text,label\nok,x\n,y", "line 3 has no 'text'"),
        ("a.jsonl", '{"text": "ok"}\n{"text": "cut', "line 2 is not valid JSON"),
        ("a.jsonl", '{"text": "ok"}\n{"text": 5}', "line 2: 'text' is not text"),
        ("a.txt", "ok\n" + "x" * (limits.TEXT_CHARACTERS + 1), "over the limit of 1,000,000"),
    ],
    ids=range(6),
)
def test_one_bad_row_is_set_aside_by_itself(load, name, content, cause):
    samples = load(name, content)
    assert samples[0].value == "ok"
    with pytest.raises(UnreadableSample, match=cause):
        samples[1]


@pytest.mark.parametrize(
    "name, content, cause",
    [
        ("a.csv", "", "is empty"),
        ("a.csv", "path,label\n", "lists no samples"),
        ("a.csv", "foo,bar\n1,2", "no row names a column 'path' or 'text'"),
        ("a.csv", 'text,label\n"open,x\nnext,y', "line 2: a quote is not closed"),
        ("a.csv", "text,label,Label\na,b,c", "same name"),
        ("a.csv", "path\nnowhere.png", r"None of the files.*nowhere\.png.*line 2"),
        ("a.csv", "text\nпривет мир".encode("cp1251"), "line 2 is neither UTF-8"),
        ("a.csv", b"PK\x03\x04\x14\x00\x00\x00\x08\x00" * 9, "not a text file"),
        ("a.json", "[\n{'text': 'a'}\n]", "line 2.*straight double quotes"),
        ("a.json", r'[{"path": "img\a.png"}]', "write a backslash as"),
        ("a.json", '{"a.png": "x", "a.png": "y"}', "two values"),
        ("a.json", '{"train": ["a"], "test": ["b"]}', "cannot tell where"),
        ("a.json", '[{"foo": "a"}]', r"cannot tell which column.*foo"),
        ("a.json", "[" * 100_000, "recursion depth"),
        ("a.csv", "text\né\n".encode() + "é".encode("cp1252"), "line 2 .* mixes them"),
        ("a.csv", "text\nabc".encode("utf-16")[:-1], "damaged"),
        ("a.csv", '"text" , "label"\na,b', "line 1: .* no space after them"),
        ("a.json", '{\n "text": "a"\n}\n{\n "text": "b"\n}', "line 4 .* one object a line"),
        ("a.json", r'["\ud83d"]', "line 1 .* surrogate"),
    ],
    ids=range(19),
)
def test_an_ambiguous_or_broken_manifest_is_named_with_the_cause(load, name, content, cause):
    with pytest.raises(SetaError, match=cause) as caught:
        load(name, content)
    assert name in str(caught.value) and "\n" not in str(caught.value)


def test_a_backslash_that_json_reads_as_an_escape_still_finds_its_file(write, summary):
    folder = write({"img/new.png": 1, "a.json": r'[{"path": "img\new.png"}]'})
    assert summary(load_samples(folder / "a.json")) == [("img/new.png", 1, None)]


def test_a_misspelt_label_column_is_pointed_out(load):
    assert "'lable'" in load("a.csv", "text,lable\na,b").notes[0]


def coco(**changes):
    boxes = [
        {"image_id": 1, "category_id": 5, "bbox": [0, 0, 1, 1]},
        {"image_id": 1, "category_id": 6, "bbox": [1, 2, 3, 2]},
        {"image_id": 1, "category_id": 5, "bbox": [0, 0, 4, 4], "iscrowd": 1},
    ]
    images = [{"id": 1, "file_name": "a.png"}, {"id": 2, "file_name": "é b.png"}]
    categories = [{"id": 5, "name": "cat"}, {"id": 6, "name": "dog"}]
    return json.dumps({"images": images, "annotations": boxes, "categories": categories} | changes)


def test_coco_gives_corner_boxes_and_the_largest_ones_category(load, summary):
    samples = load("annotations/instances.json", coco())
    assert summary(samples) == [("../img/a.png", 1, "dog"), ("../img/é b.png", 2, None)]
    assert samples[0].meta["objects"] == [
        {"box": (0, 0, 1, 1), "category": "cat"},
        {"box": (1, 2, 4, 4), "category": "dog"},
    ]
    assert "crowd" in samples.notes[0]


def test_coco_boxes_for_another_size_of_image_make_it_unreadable(load):
    samples = load(
        "a.json", coco(images=[{"id": 1, "file_name": "a.png", "width": 8, "height": 4}])
    )
    with pytest.raises(SetaError, match="is 4×4, but its boxes are for an image of 8×4"):
        samples[0]


def test_a_coco_box_of_no_known_category_is_refused(load):
    with pytest.raises(SetaError, match=r"annotation 2.*category 6"):
        load("a.json", coco(categories=[{"id": 5, "name": "cat"}]))


def test_squad_numbers_paragraphs_through_the_whole_file(load, summary):
    def article(title, answers):
        question = {"id": title, "question": f"{title}?", "answers": [{"text": a} for a in answers]}
        return {"title": title, "paragraphs": [{"context": f"On {title}", "qas": [question]}]}

    samples = load("a.json", json.dumps({"data": [article("A", ["x", "y"]), article("B", [])]}))
    assert summary(samples) == [("A", "A?", ["x", "y"]), ("B", "B?", [])]
    assert samples[1].meta == {"context": "On B", "title": "B", "paragraph": 1}
