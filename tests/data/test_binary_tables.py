import datetime
import re
import zipfile

import openpyxl
import pandas as pd
import pytest

from seta import SetaError, limits
from seta.data import load_samples

TABLE = pd.DataFrame({"File": ["img/a.png", "img/b.png"], "Label": ["007", "NA"]}, index=[7, 3])


def workbook(path, **sheets):
    book = openpyxl.Workbook()
    for title, rows in sheets.items():
        sheet = book.create_sheet(title)
        for row in rows:
            sheet.append(row)
    book.save(path)
    return book


@pytest.mark.parametrize("name", ["list.parquet", "list.xlsx"])
def test_a_table_labels_the_files_beside_it(write, summary, name):
    folder = write({"img/a.png": 1, "img/b.png": 2})
    TABLE.to_parquet(folder / name) if "parquet" in name else TABLE.to_excel(
        folder / name, index=False
    )
    for source in (folder, folder / name):
        samples = load_samples(source)
        assert summary(samples) == [("img/a.png", 1, "007"), ("img/b.png", 2, "NA")]
        assert samples[0].meta == {}


@pytest.mark.parametrize("name", ["a.parquet", "a.xlsx"])
def test_a_copy_beside_a_csv_file_is_not_read_twice(write, name):
    folder, table = write({"a.csv": "text\nhello"}), pd.DataFrame({"text": ["hello"]})
    table.to_parquet(folder / name) if "parquet" in name else table.to_excel(folder / name)
    assert load_samples(folder).ids == ["0"]


def test_cells_become_the_text_that_excel_shows(tmp_path):
    rows = [["Export, March"], [], ["Text", "Label", "n", "day", "ok"]]
    rows += [[" a ", 7, 2.0, datetime.datetime(2024, 3, 1), True], [12, 1.5]]
    book = workbook(tmp_path / "a.xlsx", About=[["Made in March"]], Data=rows)
    book["Data"]["B4"].number_format = "000"
    book.save(tmp_path / "a.xlsx")
    first, second = samples = load_samples(tmp_path / "a.xlsx")
    assert (first.value, first.label, second.value, second.label) == ("a", "007", "12", "1.5")
    assert first.meta == {"n": "2", "day": "2024-03-01", "ok": "TRUE"}
    assert "'Data' was read and these were not: About" in samples.notes[-1]


def test_two_sheets_of_samples_are_refused_until_one_is_hidden(tmp_path):
    book = workbook(tmp_path / "a.xlsx", train=[["text"], ["a"]], test=[["text"], ["b"]])
    with pytest.raises(SetaError, match=r"Several sheets of a\.xlsx list samples \(train, test\)"):
        load_samples(tmp_path / "a.xlsx")
    book["train"].sheet_state = "hidden"
    book.save(tmp_path / "a.xlsx")
    assert load_samples(tmp_path / "a.xlsx")[0].value == "b"


@pytest.mark.parametrize(
    "name, cause",
    [("a.parquet", "is not Parquet"), ("a.xlsx", "no workbook"), ("a.xls", "as .xlsx")],
)
def test_a_file_that_is_not_what_its_name_says_is_refused(write, name, cause):
    with pytest.raises(SetaError, match=cause):
        load_samples(write({name: "text\nhello"}) / name)


@pytest.mark.parametrize("name", ["a.txt", "a.jsonl", "a.csv", "a.parquet"])
def test_one_row_past_the_limit_is_refused_before_any_is_parsed(tmp_path, monkeypatch, name):
    def save(count):
        if name == "a.parquet":
            return pd.DataFrame({"text": ["a"] * count}).to_parquet(tmp_path / name)
        (tmp_path / name).write_text("\n".join(["text"] * (name == "a.csv") + ['"a"'] * count))

    monkeypatch.setattr(limits, "SAMPLES", 3)
    save(3)
    assert len(load_samples(tmp_path / name)) == 3
    save(4)
    monkeypatch.setattr("seta.data.sample_set.Entry.__init__", None)
    with pytest.raises(SetaError, match="over 3 "):
        load_samples(tmp_path / name)


@pytest.mark.parametrize("fields", [None, ["text"]])
def test_partitions_are_columns(tmp_path, fields):
    table = pd.DataFrame(
        {"text": list("abc"), "label": ["so so/1", "007", None], "year": [2024, 2024, 2025]}
    )
    table.to_parquet(tmp_path / "table.parquet", partition_cols=["year", "label"])
    samples = load_samples(tmp_path / "table.parquet", fields=fields)
    found = {(s.value["text"] if fields else s.value, s.label, s.meta["year"]) for s in samples}
    assert found == {("a", "so so/1", 2024), ("b", "007", 2024), ("c", None, 2025)}


def test_the_paths_of_a_partitioned_table_count_from_its_top(write, summary):
    folder = write({"img/a.png": 1, "img/b.png": 2})
    TABLE.to_parquet(folder, partition_cols=["Label"])
    assert summary(load_samples(folder)) == [("img/a.png", 1, "007"), ("img/b.png", 2, "NA")]


def test_a_damaged_part_is_named(tmp_path):
    for name in "ab":
        pd.DataFrame({"age": [1]}).to_parquet(tmp_path / f"{name}.parquet")
    (tmp_path / "c.parquet").write_text("cut")
    samples = load_samples(tmp_path, fields=["age"])
    assert len(samples) == 2 and "c.parquet is damaged" in str(samples.notes)


def with_stored_values(path, replacements):
    """openpyxl stores none."""
    with zipfile.ZipFile(path) as book:
        parts = {name: book.read(name).decode() for name in book.namelist()}
    with zipfile.ZipFile(path, "w") as book:
        for name, text in parts.items():
            for pattern, new in replacements.items():
                text = re.sub(pattern, new, text)
            book.writestr(name, text)


NO_VALUE = r"<v ?/>|<v></v>"


@pytest.mark.parametrize("stored", [{}, {NO_VALUE: "<v>0</v>"}], ids=["openpyxl", "XlsxWriter"])
def test_a_formula_that_was_never_worked_out_sets_aside_what_needs_it(tmp_path, stored):
    rows = [["text", "label", "n"], ["a", "=1+1", 1], ["b", "x", "=1+1"]]
    workbook(path := tmp_path / "a.xlsx", Data=rows)
    with_stored_values(path, stored)
    with pytest.raises(SetaError, match="line 2: 'label' is a formula with no stored value"):
        load_samples(path)[0]
    with pytest.raises(SetaError, match="line 3: 'n' is a formula with no stored value"):
        load_samples(path, fields=["text", "n"])[1]
    assert (load_samples(path)[1].label, load_samples(path)[1].meta) == ("x", {"n": "=1+1"})


def test_a_formula_gives_its_stored_value(tmp_path):
    workbook(path := tmp_path / "a.xlsx", Data=[["text", "label"], ["a", "=1-1"]])
    with_stored_values(path, {NO_VALUE: "<v>0</v>", 'fullCalcOnLoad="1"': ""})
    assert load_samples(path)[0].label == "0"
