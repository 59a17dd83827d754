import csv
import io
import zipfile

import fastexcel
import pytest

from firedamp.errors import InputError
from firedamp_presentation.sheets import XLSX_ROWS, Sheet, to_csv, to_xlsx

FORMULAS = ["=1+1", "+1+1", "-1+1", "@SUM(A1)", " =1+1", "\t=1+1", "{=1+1}", "https://example.com"]


def test_text_cannot_become_a_formula_in_csv_and_numbers_stay_numbers():
    (row,) = csv.reader(io.StringIO(to_csv([[*FORMULAS[:6], 'a,"b"\n=c', -0.2, None, float("nan")]])))
    assert row == [*(f"'{text}" for text in FORMULAS[:5]), "'\t'=1+1", 'a,"b"\n\'=c', "-0.2", "", ""]


@pytest.mark.parametrize("delimiter", ",;\t")
@pytest.mark.parametrize("note", ["ok;=1+1;", "ok\t=1+1\t", 'ok; "=1+1";', "ok\r\n@A1", ";;-1"])
def test_a_note_stays_text_whatever_a_spreadsheet_splits_on(note, delimiter):
    written = to_csv([["2020-01-06", note]])
    cells = [cell for row in csv.reader(io.StringIO(written, newline=""), delimiter=delimiter) for cell in row]
    assert not [cell for cell in cells if cell.lstrip(' "').startswith(tuple("=+-@"))]
    assert written.startswith('2020-01-06,"')


def test_text_is_stored_as_text_in_xlsx():
    book = to_xlsx([Sheet("Notes", ["=text", "value"], [[text, -0.2] for text in FORMULAS])])
    cells = zipfile.ZipFile(io.BytesIO(book)).read("xl/worksheets/sheet1.xml").decode()
    assert "<f" not in cells
    assert "hyperlink" not in cells
    read = fastexcel.read_excel(book).load_sheet("Notes").to_polars()
    assert read.rows() == [(text, -0.2) for text in FORMULAS]


def test_rows_that_a_worksheet_cannot_hold_are_refused_and_not_dropped():
    with pytest.raises(InputError, match="Unobserved is too long for a worksheet"):
        to_xlsx([Sheet("Unobserved", ["sensor"], [["FACE"]] * XLSX_ROWS)])
