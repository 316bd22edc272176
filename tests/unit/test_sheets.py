"""Files as people save them, read as a table."""

import gc
import io
import tracemalloc
import zipfile
from datetime import date, datetime

import pytest
from openpyxl import Workbook
from openpyxl.xml.constants import SHARED_STRINGS

from cairn_core.errors import InvalidArgument
from cairn_core.kinds.tables import cell_json, cell_value
from cairn_core.sheets.reading import Sheet
from cairn_core.sheets.source import Choices, Source
from cairn_core.sheets.workbooks import workbook_lines
from cairn_core.sheets.writing import csv_header, csv_line, json_line
from tests.tables.making import spec_of

TYPES = {"name": "string", "zone": "string", "cost": "number", "pods": "integer", "due": "date"}
ROWS = [("pay", "01234", 1200.5, 3, "2026-01-31"), ("café", "99999", -0.25, 1200, "2026-02-01")]


def read(content, name="file.csv", table=None, usual=None, **choices):
    """The types, the rows as they would be stored, and the notes."""
    source = Source(io.BytesIO(content if isinstance(content, bytes) else content.encode()), name, Choices(**choices))
    sheet = Sheet(source, io.BytesIO(), table, usual or {})
    sheet.read()
    types = {field["name"]: field["type"] for field in sheet.spec["fields"]}

    def stored(kind, cell):
        return cell if cell is None or kind == "string" else cell_value(kind, cell_json(kind, cell).strip('"'))

    rows = [tuple(stored(kind, row.get(name)) for name, kind in types.items()) for row in sheet.rows()]
    return types, rows, " ".join(source.notes)


def column(*cells, separator=";", **more):
    lines = (f'r{number}{separator}"{cell}"\n' for number, cell in enumerate(cells))
    types, rows, notes = read(f"name{separator}x\n" + "".join(lines), **more)
    return types["x"], [row[1] for row in rows], notes


@pytest.mark.parametrize(
    "content",
    [
        "name,zone,cost,pods,due\npay,01234,1200.5,3,2026-01-31\ncafé,99999,-0.25,1200,2026-02-01",
        "\ufeffname;zone;cost;pods;due\r\npay;01234;1.200,50 €;3;31.01.2026\r\n;;;;\r\ncafé;99999;-0,25 €;1.200;01.02.2026\r\n",
        'Costs, 2026\n\nname, zone, cost, pods, due,\npay, 01234, "$1,200.50", 3, 1/31/26,\ncafé,99999,($0.25),"1,200",2/1/26,\n',
        "# From: billing\n\tname\tzone\tcost\tpods\tdue\r\tpay\t01234\t1 200,5\t3\t31 Jan 2026\r\tcafé\t99999\t−0,25\t1200\tFeb 1, 2026",
        "Costs,,,,\nBy,Finance,As of,March,\nname,zone,cost,pods,due\npay,01234,1200.5,3,2026-01-31\n"
        "café,99999,-0.25,1200,2026-02-01",
        "sep=|\nname|zone|cost|pods|due\npay|01234|1200.5|3|31/01/2026\ncafé|99999|-.25|1200|01/02/2026\nTotal||1200.25|1203|\n",
        '{"name": "pay", "zone": "01234", "cost": 1200.5, "pods": 3, "due": "2026-01-31", "_scope": "x"}\n\n'
        '{"due": "2026-02-01", "name": "café", "zone": "99999", "cost": -0.25, "pods": 1200}\n',
    ],
)
def test_each_way_of_saving_gives_the_same_table(content):
    assert read(content)[:2] == (TYPES, ROWS)


def test_a_workbook_is_read_as_it_is_shown():
    book = Workbook()
    book.active.append(["Read me"])
    sheet = book.create_sheet("Costs")
    for row in (["Our costs"], [], list(TYPES), ["pay", 1234, 1200.5, 3, date(2026, 1, 31)]):
        sheet.append(row)
    sheet.append(["café", "99999", 0.05 - 0.3 + 1e-16, "1200", datetime(2026, 2, 1)])  # noqa: DTZ001
    sheet["B4"].number_format, sheet["E5"].number_format, sheet["XFD9"].number_format = "00000", "d/m/yy", "0.00"
    book.save(saved := io.BytesIO())
    types, rows, notes = read(saved.getvalue(), "costs.XLSX")
    assert (types, rows) == (TYPES, ROWS) and "not 'Sheet'" in notes and "Row 3 names the columns" in notes
    with pytest.raises(InvalidArgument, match="The file has 'Sheet', 'Costs'"):
        read(saved.getvalue(), "costs.xlsx", sheet="other")
    with pytest.raises(InvalidArgument, match="damaged"):
        read(saved.getvalue()[:-99], "costs.xlsx")
    sheet["C5"] = "=1+1"
    book.save(uncalculated := io.BytesIO())
    with pytest.raises(InvalidArgument, match="formula in C5 has no saved result"):
        read(uncalculated.getvalue(), "costs.xlsx")
    with zipfile.ZipFile(saved, "a", zipfile.ZIP_DEFLATED) as packed:
        packed.writestr("filler", bytes(2 << 20))
    with pytest.raises(InvalidArgument, match="over 1 MiB"):
        Sheet(Source(saved, "costs.xlsx", Choices(), max_unpacked_bytes=1 << 20), io.BytesIO(), None, {}).read()


@pytest.mark.parametrize(
    ("cells", "kind", "values", "note"),
    [
        (["+4930123", "12"], "string", None, "row 2 has '+4930123'"),
        (["12e45", "10.10.100.200"], "string", None, ""),
        (["12345678901234567890123"], "string", None, ""),
        (["1", "about 2", "3"], "string", None, "row 3 has 'about 2'"),
        (["$1", "€2"], "string", None, "mixes units"),
        (["13/01/2026", "01/13/2026"], "string", None, "is text"),
        (["e\u0301"], "string", ["é"], ""),
        (["NA", "-"], "string", None, ""),
        (["1", "n/a", ""], "integer", [1, None, None], "'n/a' in row 3"),
        (["12,5%", "7%"], "number", [0.125, 0.07], "percent"),
        (["0.10000000000000000001", "3.0"], "number", ["0.10000000000000000001", 3], ""),
        (["TRUE", "false"], "boolean", [True, False], ""),
        (
            ["2026-03-01 09:00+0100", "3/13/2026 12:30 AM"],
            "datetime",
            ["2026-03-01T08:00:00Z", "2026-03-13T00:30:00Z"],
            "",
        ),
    ],
)
def test_a_column_keeps_all_that_its_cells_say(cells, kind, values, note):
    found = column(*cells)
    assert found[:2] == (kind, values or cells) and note in found[2]


def test_a_merged_label_is_in_each_of_its_rows_and_a_merged_number_in_one():
    book = Workbook()
    for row in (["team", "name", "budget"], ["web", "pay", 5], [None, "cart"], [None, "mail", 2]):
        book.active.append(row)
    book.active.merge_cells("A2:A3")
    book.active.merge_cells("C2:C3")
    book.save(saved := io.BytesIO())
    assert read(saved.getvalue(), "a.xlsx")[1] == [("web", "pay", 5), ("web", "cart", None), (None, "mail", 2)]


def saved_as_excel_does(rows, last=""):
    """Texts are in a table of their own, and each row has a height. `last` is one more row's XML."""
    Workbook().save(empty := io.BytesIO())
    space = 'xmlns="http://schemas.openxmlformats.org/spreadsheetml/2006/main"'
    texts = "".join(f"<si><r><t>service </t></r><r><t>{n:0400}</t></r><rPh><t>hint</t></rPh></si>" for n in range(rows))
    cells = "".join(f'<row r="{n + 1}" ht="12.8"><c t="s"><v>{n}</v></c></row>' for n in range(rows))
    parts = {
        "xl/sharedStrings.xml": f"<sst {space}>{texts}</sst>",
        "xl/worksheets/sheet1.xml": f"<worksheet {space}><sheetData>{cells}{last}</sheetData></worksheet>",
    }
    with zipfile.ZipFile(empty) as old, zipfile.ZipFile(saved := io.BytesIO(), "w") as new:
        listed = f'<Override PartName="/xl/sharedStrings.xml" ContentType="{SHARED_STRINGS}"/></Types>'
        parts["[Content_Types].xml"] = old.read("[Content_Types].xml").decode().replace("</Types>", listed)
        for name, content in ({name: old.read(name) for name in old.namelist()} | parts).items():
            new.writestr(name, content)
    return saved.getvalue()


def test_a_longer_workbook_takes_no_more_memory():
    def bytes_held_at_the_last_row(rows):
        lines = workbook_lines(Source(io.BytesIO(saved_as_excel_does(rows)), "a.xlsx", Choices()))
        tracemalloc.start()
        try:
            assert all(next(lines) == (n + 1, {0: f"service {n:0400}"}) for n in range(rows))
            gc.collect()
            return tracemalloc.get_traced_memory()[0]
        finally:
            tracemalloc.stop()

    assert bytes_held_at_the_last_row(100) + 150_000 > bytes_held_at_the_last_row(1000)  # the texts have 400 KB


@pytest.mark.parametrize(
    ("cell", "refusal"),
    [
        ('<c r="A99"><f>1+1</f></c>', "formula in A99 has no saved result"),
        ('<c r="ZZ99"><v>1</v></c>', "Row 99 has a value in column 702"),
    ],
)
def test_no_cell_far_down_or_far_right_is_lost_in_silence(cell, refusal):
    with pytest.raises(InvalidArgument, match=refusal):
        read(saved_as_excel_does(90, f'<row r="99">{cell}</row>'), "a.xlsx")


def test_files_that_programs_write():
    types, rows, notes = read(",a,b\n0,x,1.5\n1,y,2.5\n")
    assert (list(types), rows) == (["column_1", "a", "b"], [(0, "x", 1.5), (1, "y", 2.5)]) and "no name" in notes
    assert read('a\tb\n"Big" one\t5" disk\n', "a.tsv")[1] == [('"Big" one', '5" disk')]
    assert read('a\tb\n"two\nlines"\t"5"" disk"\n', "a.tsv")[1] == [("two\nlines", '5" disk')]


def test_a_repeated_header_is_no_row_and_a_title_no_header():
    types, rows, notes = read('\ufeff"name","pods"\npay,3\n' * 2 + "name,pods\nname,4\n")
    assert (types["pods"], rows) == ("integer", [("pay", 3), ("pay", 3), ("name", 4)]) and "Row 3 repeats" in notes
    for content in ("Staff\nname,role\nAnn,dev\n", "Staff\n\nname, role\nAnn, dev\n", "Staff\nname, role\nAnn, 3\n"):
        assert list(read(content)[0]) == ["name", "role"]
    assert read("Staff\nname, role\nAnn, dev\n", header_row=2)[1] == [("Ann", "dev")]


def test_a_type_comes_from_every_row():
    assert column(*range(2500), "2.5")[0] == "number"
    assert column(*["01/02/2026"] * 2500, "13/02/2026")[1][0] == "2026-02-01"


def test_nothing_ambiguous_is_guessed():
    with pytest.raises(InvalidArgument, match=r"'x' is ambiguous: '01/02/2026' in row 3 .* --dates"):
        column("05/05/2026", "01/02/2026")
    assert column("01/02/2026", dates="month-first")[1] == ["2026-01-02"]
    with pytest.raises(InvalidArgument, match=r"'x' is ambiguous: '1\.234' .* --decimal"):
        column("1.234")
    assert column("1.234", decimal="comma")[:2] == ("integer", [1234])
    assert column("1.234", separator=",")[:2] == ("number", [1.234])
    with pytest.raises(InvalidArgument, match=r"Row 2: 'x' is '1\.234', and must be a whole number"):
        column("1.234", separator=",", table=spec_of({"name": "string", "x": "integer"}))


def test_known_and_usual_types_go_before_a_guess():
    table = spec_of({"name": "string", "on_call": "boolean", "code": "string"})
    assert read("Name ,On Call,CODE\na,Yes,1.10\n", table=table)[1] == [("a", True, "1.10")]
    assert column("3", usual={"x": "number"})[0] == column("3", types={"x": "number"})[0] == "number"
    assert read("name,version\na,1.10\n")[1] == [("a", "1.10")]
    assert read("name,n\na,1\nb,2\ntotal,7\n")[1][-1] == ("total", 7)


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        ("", "no rows"),
        ("a,b\n", "no rows"),
        ("name\nSmith,Ann\nBob\n", "Row 2 has a comma"),
        ("name\nBob\nSmith, Ann\nDoe, Jo\n", "Row 3 has a comma"),
        ("a,1\nb,2\n", "Row 1 should name the columns"),
        ("a,b\n1,2\n1,2,3\n1,2\n", "Row 3 has a value in column 3"),
        ("a,a\n1,2\n", "twice"),
        ("a,A\n1,2\n", "are one field"),
        ('a,b\n1,"2\n3,4\n', "Row 2 is not valid CSV"),
        ("a,b\né,1\n".encode("cp1252"), "not UTF-8"),
        ('{"a": "\\u0000"}\n', "Line 1: 'a' holds a NUL"),
        ('{"a": 1}\n[2]\n', "Line 2 is not a JSON object"),
        (",".join(f"c{n}" for n in range(101)) + "\n1\n", "more than 100 columns"),
    ],
)
def test_a_bad_file_is_refused_with_its_cause(content, cause):
    with pytest.raises(InvalidArgument, match=cause):
        read(content)


def test_an_export_has_no_formula_and_reads_back():
    types = {"=name": "string", "n": "number"}
    texts = ["=1+1", "+49 30", "-x", "@a", "'=b", "'quoted", 'a;=2 "c"\nd']
    rows = [{"=name": text, "n": -1e-7} for text in texts]
    saved = csv_header(list(types)) + "".join(csv_line(types, row) for row in rows)
    assert saved.startswith('"\'=name",n\r\n"\'=1+1",-0.0000001\r\n"\'+49 30"')
    for content in (saved, "".join(json_line(types, row) for row in rows)):
        assert read(content)[:2] == (types, [(text, -1e-7) for text in texts])
