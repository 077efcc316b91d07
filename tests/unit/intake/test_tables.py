"""Workbooks and CSV files as users have them."""

import csv
import json

import openpyxl
import pytest
import yaml

from tests.unit.cli.test_import import tiergate


def rows_of(book, path):
    book.save(path)
    result = tiergate("cases", "import", path, "--format", "xlsx")
    assert result.exit_code == 0, result.stderr
    return [json.loads(line) for line in result.stdout.splitlines()]


@pytest.mark.parametrize("cells", [["XFD1"], ["Z100000"], [f"XFD{row}" for row in range(1, 201)]])
def test_an_empty_cell_with_a_format_is_no_value(tmp_path, cells):
    book = openpyxl.Workbook()
    for row in [["input", "expected"], *([f"q{number}", "a"] for number in range(200))]:
        book.active.append(row)
    plain = rows_of(book, tmp_path / "a.xlsx")
    for cell in cells:
        book.active[cell].number_format = "0.00"
    assert rows_of(book, tmp_path / "a.xlsx") == plain


def test_a_number_may_have_any_size(tmp_path):
    book = openpyxl.Workbook()
    for row in (["input", "expected"], ["The sun?", 2e30], ["The most?", 1e308]):
        book.active.append(row)
    book.active["B2"].number_format, book.active["B3"].number_format = "0", "0.00"
    expected = [row["expected"] for row in rows_of(book, tmp_path / "a.xlsx")]
    assert expected == ["2" + "0" * 30, "1" + "0" * 308 + ".00"]


@pytest.mark.parametrize("column", ["descripción", "説明", 'size 5"', "in\\out"])
def test_init_makes_a_template_from_any_columns(tmp_path, column):
    with (path := tmp_path / "cases.csv").open("w", encoding="utf-8", newline="") as file:
        csv.writer(file).writerows([["título", column, "expected"], ["hola", "algo", "si"]])
    result = tiergate("init", "a", "--cases", path)
    assert result.exit_code == 0, result.stderr
    (spec,) = (each["spec"] for each in yaml.safe_load_all(result.stdout) if each["kind"] == "EvalSet")
    assert f"{column}: {{{{data[" in spec["request"]["template"]


def test_a_cover_and_a_row_of_totals_are_no_cases(tmp_path):
    book = openpyxl.Workbook()
    book.active.append(["Exported on Monday"])
    sheet = book.create_sheet("Cases")
    for row in (["input", "expected"], ["Total", 1], ["b", 2], ["Total", 3]):
        sheet.append(row)
    book.save(path := tmp_path / "a.xlsx")
    command = ["cases", "import", path, "--format", "xlsx"]
    assert "choose one of Sheet, Cases with --sheet" in tiergate(*command).stderr
    result = tiergate(*command, "--sheet", "Cases")
    assert [json.loads(line)["expected"] for line in result.stdout.splitlines()] == ["1", "2"]
    assert "1  a last row of totals" in result.stderr
