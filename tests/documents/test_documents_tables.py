"""Workbooks and Parquet, whose rows go by the rules of CSV and of JSON Lines."""

import datetime
import decimal

import pyarrow as pa
import pytest
from tests.support import documents as write

pytestmark = pytest.mark.slow


def test_each_sheet_is_a_table_as_people_keep_it(scan):
    rows = [
        ["Answers of May"],
        [],
        [None, "ID", " Text ", "Checked"],
        [None, 1, 'two\r\n"lines", _x000D_', True],
        [],
        [None, 2, "=no formula"],
        [None, 3, 'two\r\n"lines", _x000D_', None, "a remark"],
    ]
    book = write.workbook(
        May=rows, Empty=[], Ids=[["token_ids"], ["[1, 2]"]], Sums=[["a", "b"], [1, 2]]
    )
    *results, (part, error) = scan({"a.xlsx": book})
    text = 'two\n"lines", _x000D_'
    assert results == [("May", text), ("May", "=no formula"), ("May", text), ("Ids", [1, 2])]
    assert part == "Sums" and "--text-field" in error


def test_cells_as_other_programs_write_them(text_of):
    cells = (
        '<c t="inlineStr"><is><r><t>ri</t></r><r><t>ch</t></r><rPh><t>guide</t></rPh></is></c>'
        '<c t="str"><f>A1</f><v>result</v></c><c r="D1"><f>= Title</f><v/></c><c t="b"><v>0</v></c>'
    )
    members = {
        "xl/book.xml": '<workbook><sheets><sheet name="a" id="r0"/></sheets></workbook>',
        "xl/a.xml": f"<worksheet><sheetData><row>{cells}</row></sheetData></worksheet>",
    }
    links = {
        "_rels/.rels": [("officeDocument", "xl/book.xml")],
        "xl/_rels/book.xml.rels": [("worksheet", "a.xml")],
    }
    row = text_of("a.xlsx", write.office_file(members, links))
    assert row.rstrip(",\r\n") == "rich,result,,== Title,FALSE"


def test_parquet_rows_are_records(scan):
    chat = [{"role": "user", "content": "Hi"}, {"role": "assistant", "content": "Hello"}]
    columns = {
        "text": pa.array([b"a\r\nb", None, None, None], pa.large_binary()),
        "token_ids": [None, [1, 2], None, None],
        "messages": [None, None, chat, None],
        "picture": [b"\xff"] * 4,
        "time": pa.array([1] * 4, pa.timestamp("ns", "UTC")),
        "price": [decimal.Decimal("1.5")] * 4,
        "nested": [{"day": datetime.date(2026, 1, 1), "loss": float("nan")}] * 4,
    }
    *texts, error = (
        text for _, text in scan({"a.parquet": write.parquet(columns, row_group_size=3)})
    )
    assert texts == ["a\r\nb", [1, 2], "Hello"] and error.startswith("error: ")


def test_a_field_of_parquet_is_a_dotted_path(scan):
    table = write.parquet({"outputs": [[{"text": "a"}]]}, compression="zstd")
    assert scan({"a.parquet": table}, text_field="outputs.0.text") == [(None, "a")]
