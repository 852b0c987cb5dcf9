"""Dumps that have been through a spreadsheet, an editor or a crash."""

import csv
import io
import sqlite3
from contextlib import closing

import pytest

from dumps import COLUMNS, Dump, csv_rows, refusal
from harness import Report

ADDRESS = 0x12C040000000


@pytest.fixture
def clean(lab):
    dump = Dump("april")
    dump.malloc("HAL", ADDRESS, 4096, python="/srv/模型.py(3): 前向\n/srv/main.py(9): <module>\n")
    dump.add("MSTX", "Mark", "训练; 开始")
    # In GBK these bytes are valid UTF-8 as well.
    dump.add("MSTX", "Mark", "模")
    dump.malloc("PTA", 2 * ADDRESS, 512, attributes={"total": 2048})
    dump.free("PTA", 2 * ADDRESS)
    return dump.write(lab.directory / "dump.csv")


def table(rows, **dialect):
    text = io.StringIO()
    csv.writer(text, **{"lineterminator": "\n", **dialect}).writerows(rows)
    return text.getvalue()


def with_cell(rows, number, column, value):
    rows[number - 1][COLUMNS.index(column)] = value
    return table(rows)


HARMLESS = {
    "bom": lambda rows: table(rows).encode("utf-8-sig"),
    "gbk": lambda rows: table(rows).encode("gbk"),
    "utf-16": lambda rows: table(rows, delimiter="\t").encode("utf-16"),
    "crlf": lambda rows: table(rows).replace("\n", "\r\n"),
    "cr": lambda rows: table(rows).replace("\n", "\r"),
    "semicolons": lambda rows: "sep=;\n" + table(rows, delimiter=";"),
    "all quoted": lambda rows: table(rows, quoting=csv.QUOTE_ALL),
    "columns reversed": lambda rows: table(row[::-1] for row in rows),
    "columns added": lambda rows: table([n or "", *row, "x"] for n, row in enumerate(rows)),
    "header recased": lambda rows: table([[f" {name.upper()} " for name in rows[0]], *rows[1:]]),
    "title": lambda rows: table([['Run "7", Monday'], [], [""] * 12, *rows, ["5 rows"]]),
    "blank rows": lambda rows: table(each for row in rows for each in (row, [], [""] * 12)),
    "header repeated": lambda rows: table([*rows[:3], rows[0], *rows[3:]]),
    "rows reversed": lambda rows: table([rows[0], *rows[:0:-1]]),
    "no last line break": lambda rows: table(rows).rstrip("\n"),
    "empty for N/A": lambda rows: table(rows).replace("N/A", ""),
    "grouped digits": lambda rows: with_cell(rows, 2, "Ptr", f"{ADDRESS:,}"),
    "exact exponent": lambda rows: with_cell(rows, 2, "Ptr", f"{ADDRESS:.15E}"),
    "decimal point": lambda rows: with_cell(rows, 2, "Device Id", "0.0"),
}


@pytest.mark.parametrize("change", HARMLESS)
def test_a_resaved_dump_gives_the_same_report(clean, change):
    expected = Report.of(clean)
    assert (expected.kinds, expected["findings"][0]["where"]["function"]) == (["leak"], "前向")
    content = HARMLESS[change](csv_rows(clean))
    clean.write_bytes(content.encode() if isinstance(content, str) else content)
    assert Report.of(clean).json == expected.json


@pytest.mark.parametrize(
    ("column", "value", "cause"),
    [
        ("Ptr", "4.12337E+13", "Ptr '4.12337E+13' is in scientific notation"),
        ("Ptr", "4,12337E+13", "is in scientific notation"),
        ("Ptr", str(2 * ADDRESS // 100 * 100), "a spreadsheet has rounded it"),
        ("Ptr", "########", "Ptr '########' is not a whole number"),
        ("Ptr", "", "Ptr is missing"),
        ("Ptr", str(1 << 64), "is not a whole number"),
        ("Timestamp(ns)", "1.76475E+15", "Timestamp(ns) '1.76475E+15' is in scientific notation"),
        ("ID", "4.5", "ID '4.5' is not a whole number"),
        ("Process Id", str(1 << 40), "too large"),
        ("Device Id", "N/A", "Device Id is missing"),
        ("Event", "", "Event '' is not one of msMemScope's"),
        ("Event", "MALOC", "Event 'MALOC' is not one of msMemScope's"),
        ("Event Type", "", "Event Type is missing"),
        ("Attr", "{addr:1", "is not a whole {key:value,...}"),
        ("Attr", "{total:2048}", "size in Attr is missing"),
        ("Attr", "{size:-512}", "size in Attr '-512' is not a whole number"),
    ],
)
def test_a_destroyed_value_is_named_with_its_row(clean, column, value, cause):
    clean.write_text("A title\n" + with_cell(csv_rows(clean), 5, column, value))
    message = refusal("report", clean)
    assert f"{clean}: row 6: " in message
    assert cause in message


def test_a_name_that_a_spreadsheet_split_at_its_commas(lab):
    dump = Dump()
    dump.add("KERNEL_LAUNCH", "KERNEL_LAUNCH", "add<half,8,2>")
    path = dump.write(lab.directory / "dump.csv")
    path.write_text(table((row + [""] * (14 - len(row)) for row in csv_rows(path)), delimiter=";"))
    assert Report.of(path)["processes"][0]["devices"][0]["kernels"][0]["name"] == "add<half,8,2>"


def test_a_lost_quote_swallows_no_rows(clean):
    clean.write_text(clean.read_text().replace('total:2048}"', "total:2048}"))
    assert "row 5: a quote is missing" in refusal("report", clean)


def test_a_missing_column_is_named(clean):
    clean.write_text(table(row[:8] + row[9:] for row in csv_rows(clean)))
    assert "has no column 'Ptr'" in refusal("report", clean)
    assert "has no column 'Ptr'" in refusal("report", clean.parent)


@pytest.mark.parametrize("lost_bytes", [2, 20, 70, 90])
def test_a_dump_that_was_cut_is_read_up_to_there(clean, lost_bytes):
    clean.write_bytes(clean.read_bytes()[:-lost_bytes])
    report = Report.of(clean)
    assert (report["complete"], report.pool("torch.npu")["live_bytes"]) == (False, 512)
    assert "ends in the middle of row 6" in report.notes
    assert report["findings"] == []


def test_events_of_a_later_version_are_counted(lab):
    dump = Dump()
    dump.add("TELEPORT", "FAR")
    dump.add("MSTX", "Mark", "here")
    assert "skipped 1 row of the unknown event 'TELEPORT FAR'" in dump.report(lab).notes


def test_files_that_are_no_dump(lab):
    assert "is empty" in refusal("report", lab.write("empty.csv", ""))
    assert "or an msMemScope dump" in refusal("report", lab.write("a.csv", "a,b\n1,2\n"))
    assert "not a regular file" in refusal("report", "/dev/null")
    assert "but no events" in refusal("report", Dump().write(lab.directory / "header.csv"))
    with closing(sqlite3.connect(lab.directory / "other.db")) as database:
        database.execute("CREATE TABLE other (x)")
    assert "or an msMemScope dump" in refusal("report", lab.directory / "other.db")


def test_a_destroyed_value_in_a_database_is_named_with_its_row(lab):
    dump = Dump()
    for _ in range(20_000):
        dump.add("MSTX", "Mark", "tick")
    dump.rows[9000][0] = "n"
    assert "row 9001: ID 'n'" in refusal("report", dump.write(lab.directory / "dump.db"))


def test_a_damaged_database(lab):
    dump = Dump()
    for index in range(200):
        dump.malloc("PTA", ADDRESS + 512 * index, 512)
    path = dump.exit().write(lab.directory / "dump.db")
    path.write_bytes(path.read_bytes()[:-6000])
    assert "malformed" in refusal("report", path)


def test_json_never_replaces_the_dump(clean):
    before = clean.read_bytes()
    assert "is an input" in refusal("report", clean.parent, "--json", clean)
    assert clean.read_bytes() == before
