import bz2
import csv
import gzip
import io
import json
import lzma
import pickle
import tarfile
import zipfile
from functools import partial

import numpy as np
import openpyxl
import pandas as pd
import pyarrow as pa
import pytest
from hypothesis import given
from hypothesis import strategies as st

from ilb.errors import InputError
from ilb.io import limits
from ilb.io.tables import Expected, encoding, read_table
from ilb.io.tables.ids import ids
from ilb.io.tables.numbers import numbers
from ilb.io.tables.times import instants

CLEAN = "arm,x,y\n007,0.5,-1\n7,1.25,2\ncafé,-3.5,1200\n"
FRAME = pd.DataFrame({"arm": ["007", "7", "café"], "x": [0.5, 1.25, -3.5], "y": [-1, 2, 1200]})


def expected(**settings):
    return Expected(("arms",), {"arm"}, **settings)


@pytest.fixture
def read(tmp_path):
    def read(content, **settings):
        path = tmp_path / "table"
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return read_table(path, expected(**settings))

    return read


def assert_clean(table):
    texts, codes = ids(table.find("arm"))
    assert [texts[code] for code in codes] == ["007", "7", "café"]
    assert numbers(table.find("x")).tolist() == [0.5, 1.25, -3.5]
    assert numbers(table.find("y")).tolist() == [-1, 2, 1200]


def saved(write):
    buffer = io.BytesIO()
    write(buffer)
    return buffer.getvalue()


def zipped(**members):
    def write(buffer):
        with zipfile.ZipFile(buffer, "w") as archive:
            for name, content in members.items():
                archive.writestr(name, content)

    return saved(write)


def tarred(buffer):
    with tarfile.open(fileobj=buffer, mode="w:gz") as archive:
        entry = tarfile.TarInfo("data/arms.csv")
        entry.size = len(CLEAN.encode())
        archive.addfile(entry, io.BytesIO(CLEAN.encode()))


def workbook(**sheets):
    book = openpyxl.Workbook()
    book.remove(book.active)
    for name, rows in sheets.items():
        sheet = book.create_sheet(name)
        for row in rows:
            sheet.append(row)
    return saved(book.save)


ROWS = [list(FRAME), *FRAME.to_numpy().tolist()]
SEMICOLONS = CLEAN.replace(",", ";").replace(".", ",")
FORMS = {
    "clean": CLEAN,
    "tabs": CLEAN.replace(",", "\t"),
    "pipes": CLEAN.replace(",", "|"),
    "aligned with spaces": CLEAN.replace(",", "   "),
    "decimal commas": SEMICOLONS,
    "thousands points": SEMICOLONS.replace("1200", "1.200"),
    "thousands spaces": SEMICOLONS.replace("1200", "1\u00a0200"),
    "thousands commas": CLEAN.replace("1200", '"1,200"'),
    "separator line": "sep=;\n" + SEMICOLONS,
    "byte-order mark": CLEAN.encode("utf-8-sig"),
    "utf-16": CLEAN.encode("utf-16"),
    "utf-16 unmarked": CLEAN.encode("utf-16-be"),
    "windows-1252": CLEAN.encode("cp1252"),
    "decomposed accent": CLEAN.replace("é", "e\u0301"),
    "crlf": CLEAN.replace("\n", "\r\n"),
    "doubled cr": CLEAN.replace("\n", "\r\r\n"),
    "cr": CLEAN.replace("\n", "\r"),
    "no last line end": CLEAN.strip(),
    "title": "Arms, March 2024\n\n" + CLEAN,
    "padded title": "Arm,,\n,,\n" + CLEAN,
    "metadata": "Rows:,3\nExported:,2024-01-02\n" + CLEAN,
    "comments": "# made by hand, twice\n" + CLEAN + "# end\n",
    "commented header": "# " + CLEAN,
    "numpy's header": "# made by hand\n# " + CLEAN.replace(",", " "),
    "two header rows": "Details,Values,More\n" + CLEAN,
    "units row": CLEAN.replace("y\n", "y\n,[kg],(m)\n"),
    "blank rows": CLEAN.replace("\n", "\n\n,,\n  \n"),
    "spaces": CLEAN.replace(",", " , "),
    "space before quotes": CLEAN.replace(",0.5", ', "0.5"'),
    "header case": CLEAN.replace("arm,x,y", "ARM ,X,Y"),
    "trailing separator": CLEAN.replace("\n", ",\n"),
    "trailing separator in rows only": CLEAN.replace("\n", ",\n").replace("y,", "y"),
    "optional last cell": CLEAN.replace("y\n", "y,remark\n").replace(",2\n", ',2,"a, b\nc"\n'),
    "repeated header": CLEAN.replace("\n7,", "\narm,x,y\n7,"),
    "totals": CLEAN + "Total,-1.75,1201\n",
    "r row names": 'arm x y\n"1" 007 0.5 -1\n"2" 7 1.25 2\n"3" café -3.5 1200\n',
    "minus signs": CLEAN.replace("-3.5", "\u22123.5").replace("-1", "(1)"),
    "gzip": gzip.compress(CLEAN.encode()),
    "bzip2": bz2.compress(CLEAN.encode()),
    "xz": lzma.compress(CLEAN.encode()),
    "zstd": pa.compress(CLEAN.encode(), "zstd", asbytes=True),
    "utf-32": CLEAN.encode("utf-32"),
    "end-of-file mark": CLEAN + "\x1a",
    "zeros after a crash": CLEAN + "\0" * 500,
    "zip": zipped(**{"README.txt": "hello", "a/arms.csv": CLEAN, "a/other.csv": "b\n1\n", "__MACOSX/x": ""}),
    "tar": saved(tarred),
    "json lines": FRAME.to_json(orient="records", lines=True),
    **{
        f"json {form}": FRAME.to_json(orient=form, indent=1)
        for form in ("records", "columns", "split", "table")
    },
    "json lists": json.dumps(FRAME.to_dict("list")),
    "parquet": saved(FRAME.to_parquet),
    "parquet index": saved(FRAME.set_index("arm").to_parquet),
    "parquet gzip": gzip.compress(saved(FRAME.to_parquet)),
    "feather": saved(FRAME.to_feather),
    "npy": saved(lambda b: np.save(b, FRAME.to_records(index=False, column_dtypes={"arm": "U4"}))),
    "xlsx": workbook(Sheet=ROWS),
    "xlsx with notes": workbook(
        About=[["Exported today"]], Data=[["Title"], [], *([None, *r] for r in ROWS)]
    ),
}


@pytest.mark.parametrize("form", FORMS)
def test_every_form_gives_the_same_values(read, form):
    assert_clean(read(FORMS[form]))


@pytest.mark.parametrize("data", [FRAME, FRAME.set_index("arm"), FRAME.to_dict("list"), pa.table(FRAME)])
def test_tables_in_memory(data):
    assert_clean(read_table(data, expected()))


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("", "table: it is empty"),
        ("\n \n", "it is empty"),
        ("arm,x\n", "a header but no rows"),
        ("arm,x,y\na,1,2\nb,1\nc,1,2\nd,1,2\n" + "e,1,2\n" * 9, "line 3: 2 field.s., but the table has 3"),
        ("arm,x\na,0,5\nb,0,7\n", "line 2: 3 field.s., but the table has 2"),
        ('arm,x,note\na,1,"5 inch\nb,2,ok\n', "line 2: a quote is not closed"),
        ('arm,x,note\na,1,"5 inch\nb,2,ok\nc,3,"7 inch\nd,4,ok\n', "line 2: a quote is not closed"),
        ('{"arm": 1}\n{"arm": 2\n{"arm": 3}\n', "line 2: not valid JSON"),
        ('{"arm": 1}\n{"arm": 2, "arm": 3}\n', "line 2: .*appears twice"),
        ('{"a": [1, 2], "b": [3, 4]}', "cannot tell the rows from the columns"),
        (b"BMI\n1\n2\n3\n4\n\xff\n", "line 6: not valid utf-8"),
        ("arm,one,x\na,1,2\nb,1,3\naverage,1,7\n", "line 4: 'average' .* row of totals"),
        (CLEAN + "Total,9,9\n", "line 5: 'Total' .* row of totals"),
        (gzip.compress(CLEAN.encode() * 50)[:-12], "damaged or cut short"),
        *((FORMS[codec][:12] + b"\xff" * 40, "damaged") for codec in ("gzip", "bzip2", "xz", "zstd")),
        (FORMS["parquet"][:-20], "damaged or cut short"),
        (FORMS["xlsx"][:-50], "damaged or cut short"),
        (saved(partial(FRAME.to_feather, compression="uncompressed")).replace(b"caf", b"\xffaf"), "damaged"),
        (FORMS["npy"].replace(b"False", b"F[lse"), "damaged"),
        (FORMS["npy"][:-5], "cut short"),
        (bytes(range(256)) * 9, "binary file"),
        (pickle.dumps(FRAME), "pickle"),
        (pa.compress(CLEAN.encode(), "lz4", asbytes=True), "lz4"),
        (saved(lambda b: np.save(b, np.array([{}, 1], dtype=object))), "pickled"),
        (saved(lambda b: np.save(b, np.zeros((2, 2, 2)))), "3 dimensions"),
        (zipped(a=CLEAN, b=CLEAN), "cannot tell which part .* 'a', 'b'"),
        (workbook(A=ROWS, B=ROWS), "cannot tell which part"),
        ("0,1\n0.7,0.7\n0.2,0.1\n", "line 1: cannot tell whether 0, 1 is the header or data"),
    ],
    ids=lambda value: value if isinstance(value, str) and "\n" not in value else "file",
)
def test_bad_files_name_the_place_and_the_cause(read, content, message):
    with pytest.raises(InputError, match=message):
        read(content)


def test_a_sheet_or_member_can_be_named(tmp_path):
    (tmp_path / "book").write_bytes(workbook(A=[["arm"], ["z"]], B=ROWS))
    (tmp_path / "archive").write_bytes(zipped(**{"a.csv": "arm\nz\n", "b.csv": CLEAN}))
    assert_clean(read_table(f"{tmp_path}/book#B", expected()))
    assert_clean(read_table(f"{tmp_path}/archive#b.csv", expected()))
    with pytest.raises(InputError, match="no such file"):
        read_table(tmp_path / "absent", expected())


@pytest.mark.parametrize(
    ("content", "arms"),
    [
        ("a\nb\na\n", ["a", "b", "a"]),
        ("BMé\nb\nBMé\n", ["BMé", "b", "BMé"]),
        ("3\n1\n2\n", ["3", "1", "2"]),
        ("0\n1\n2\n", ["0", "1", "2"]),
        ("picked\n3\n1\n", ["3", "1"]),
        ("My log\n\narm\nred shoe\nhat\n", ["red shoe", "hat"]),
        ("arm\n#1\n#2\n", ["#1", "#2"]),
        ("arm,x\n#1,0\n#2,1\n", ["#1", "#2"]),
        ("Title\n5,0.5\n6,0.1\n", ["5", "6"]),
        ("a,n/a\nb,0.5\nc,0.1\n", ["a", "b", "c"]),
        ("arm,x\narm,1\nleg,2\n", ["arm", "leg"]),
        ("leg,1\narm,2\nhand,3\n", ["leg", "arm", "hand"]),
        ("arm,2020,2024\na,0.5,1\nb,2,3\n", ["a", "b"]),
        ("0,1,2\n0.5,0.1,0.2\n", ["0.5"]),
        ('{"arm": 12345678901234567890123}\n{"arm": 1.0}\n', ["12345678901234567890123", "1.0"]),
    ],
)
def test_no_row_is_lost_to_the_header_or_a_comment(read, content, arms):
    assert read(content).columns[0].head() == arms


CELLS = st.text('ab ,;"\n#é1', min_size=1, max_size=6).map(lambda text: f"x{text}y")


@given(st.lists(CELLS, min_size=1, max_size=40), st.sampled_from(",;\t"), st.sampled_from(["\n", "\r\n"]))
def test_cells_and_lines_survive_any_cut_into_blocks(tmp_path_factory, cells, separator, end):
    path, lines = tmp_path_factory.getbasetemp() / "blocks.csv", [2]
    with path.open("w", encoding="utf-8", newline="") as file:
        csv.writer(file, delimiter=separator, lineterminator=end).writerows([["n", "arm"], *enumerate(cells)])
    for cell in cells[:-1]:
        lines.append(lines[-1] + 1 + cell.count("\n"))
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(encoding, "BLOCK_BYTES", 61)
        table = read_table(path, expected())
    assert table.find("arm").head() == cells
    assert [table.line(row) for row in range(len(table))] == [f"line {line}" for line in lines]


@pytest.mark.parametrize(
    ("arm", "codec"),
    [(arm, "cp1252") for arm in ("niño", "£5", "naïve", "à", "Åre", "m²", "crème brûlée", "Größe")]
    + [("赤い靴", "cp932"), ("红色的鞋子", "gb18030"), ("빨간 신발", "cp949")],
)
def test_a_guessed_encoding_reads_one_word_and_says_so(read, arm, codec):
    table = read(f"arm,x\nhat,1\n{arm},2\n".encode(codec))
    assert table.find("arm").head() == ["hat", arm]
    assert "not UTF-8 and was read as" in table.notes[0]


def test_the_content_decides_the_codec_whatever_the_name(tmp_path):
    for content in (CLEAN.encode(), FORMS["xz"]):
        (tmp_path / "arms.csv.gz").write_bytes(content)
        assert_clean(read_table(tmp_path / "arms.csv.gz", expected()))


def test_an_encoding_that_is_not_guessed_is_asked_for(read, monkeypatch):
    russian = "arm\nкрасные туфли\n"
    assert "`encoding` overrides" in read(russian.encode("cp1251")).notes[0]
    # One flag serves the pulls and the arms, of which one may have a byte-order mark.
    for codec in ("cp1251", "utf-8-sig", "utf-16"):
        assert read(russian.encode(codec), encoding="cp1251").find("arm").head() == ["красные туфли"]
    monkeypatch.setattr(encoding, "BLOCK_BYTES", 64)
    assert read("arm\n" + "a\n" * 99 + "café\n").find("arm").head()[-1] == "café"
    with pytest.raises(InputError, match=r"line 101: not valid utf-8.*`encoding`"):
        read(("arm\n" + "a\n" * 99 + "café\n").encode("cp1252"))


@pytest.mark.parametrize(
    ("content", "settings", "values"),
    [
        ("arm,x\na,1.234\nb,2\n", {}, [1.234, 2]),
        ("arm;x\na;1,234\nb;0,5\n", {}, [1.234, 0.5]),
        ("arm;x;y\na;1,234;0,5\nb;2;1\n", {}, [1.234, 2]),
        ("arm;x;y\na;1.234;0,5\nb;2;1\n", {}, [1234, 2]),
        ("arm;x\na;1.234\nb;2\n", {"decimal": ","}, [1234, 2]),
        ("arm,x\na,$1.50\nb,$2\n", {}, [1.5, 2]),
        ("arm,x\na,5%\nb,1E+01%\n", {}, [5, 10]),
        ("arm,x\na,9007199254740993\nb,1\n", {}, [9007199254740993, 1]),
        (workbook(S=[["arm", "x", "y"], ["a", 1.234, "0,5"], ["b", 2, 1]]), {}, [1.234, 2]),
    ],
    ids=range(9),
)
def test_numbers(read, content, settings, values):
    assert numbers(read(content, **settings).find("x")).tolist() == values


@pytest.mark.parametrize(
    ("cells", "message"),
    [
        (["1,234", "2"], "line 2: '1,234' in 'x' may have a decimal mark or a thousands mark"),
        (["1.234", "2"], "line 2: .*`decimal="),
        (["0,5", "0,25", "0.5"], "line 4: '0.5' .* decimal mark ','"),
        (["5%", "0.05"], "line 2: '5%' in 'x' is not a number"),
        (["1", "1e999"], "line 3: .* infinite"),
        (["1", "NaN"], "line 3: .* missing"),
        (["1", ""], "line 3: the value of 'x' is missing"),
    ],
)
def test_doubtful_numbers_are_refused(read, cells, message):
    with pytest.raises(InputError, match=message):
        numbers(read("arm;x\n" + "".join(f"a;{cell}\n" for cell in cells)).find("x"))


MOMENTS = pd.to_datetime(
    ["2024-02-01 13:05:00", "2024-01-31 23:00:00", "2024-02-01 09:30:00", "2023-12-02 00:10:00"]
)


def time_column(read, cells):
    return read("arm;t\n" + "".join(f"a;{cell}\n" for cell in cells)).find("t")


@pytest.mark.parametrize(
    "form",
    [
        "%Y-%m-%d %H:%M:%S",
        "%Y-%m-%dT%H:%M:%S.%fZ",
        "%Y-%m-%d %H:%M:%S,123",
        "%Y-%m-%d %H:%M:%S UTC",
        "%Y/%m/%d %H:%M",
        "%d/%m/%Y %H:%M",
        "%d.%m.%y %H:%M",
        "%m/%d/%Y, %I:%M:%S %p",
        "%d %b %Y %H:%M:%S",
        "%d-%b-%y %H:%M",
        "%B %d, %Y %I:%M %p",
        "%a, %d %b %Y %H:%M:%S GMT",
        "%Y%m%dT%H%M%S",
        "%m/%d/%y %I:%M %p",
        "%Y%m%d%H%M%S",
    ],
)
def test_date_spellings_sort_alike(read, form):
    assert instants(time_column(read, MOMENTS.strftime(form))).argsort().tolist() == [3, 1, 2, 0]


def test_time_zones_and_the_order_of_day_and_month(read):
    assert instants(
        time_column(read, ["2024-01-01 10:00+05:30", "2024-01-01 06:00Z"])
    ).argsort().tolist() == [0, 1]
    unclear = time_column(read, ["01/02/2024", "02/01/2024"])
    assert instants(unclear, date_order="dmy").argsort().tolist() == [1, 0]
    assert instants(unclear, date_order="mdy").argsort().tolist() == [0, 1]
    for cells, message in (
        (["01/02/2024", "02/01/2024"], "line 2: .*`date_order="),
        (["13/02/2024", "14/02/2024", "02/13/2024"], "line 4: .* not a date"),
        (["2024-01-01", "2024-01-02", "2024-13-01"], "line 4: .* not a date"),
        (["2024-01-01 10:00Z", "2024-01-01 11:00"], "line 3: .* no time zone"),
    ):
        with pytest.raises(InputError, match=message):
            instants(time_column(read, cells))


def test_limits(read, monkeypatch):
    for form in ("clean", "json lines", "parquet", "npy", "xlsx"):
        with pytest.raises(InputError, match="more than 2 rows"):
            read(FORMS[form], max_rows=2)
    with pytest.raises(InputError, match="10,001 columns"):
        read("arm" + ",x" * 10_000 + "\n" + "a" + ",1" * 10_000)
    monkeypatch.setattr(limits, "UNPACKED_BYTES", 10_000)
    with pytest.raises(InputError, match="unpacks to more than"):
        read(gzip.compress(b"arm\n" + b"a\n" * 10_000))
