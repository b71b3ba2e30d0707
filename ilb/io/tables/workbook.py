"""Spreadsheets: xlsx, xlsb, xls and ods."""

import datetime
import re
from typing import IO, Any

from python_calamine import CalamineError, CalamineWorkbook, SheetTypeEnum, SheetVisibleEnum

from ilb.errors import InputError
from ilb.io.tables.batches import assemble, from_rows
from ilb.io.tables.containers import choose, titled
from ilb.io.tables.header import SAMPLE_ROWS, find_header, is_comment, is_value, known_names
from ilb.io.tables.table import Expected, Table


def read_workbook(table: Table, stream: IO[bytes], part: str | None, expected: Expected) -> Table:
    try:
        book = CalamineWorkbook.from_filelike(stream)
        name = _sheet(book, table.name, part, expected)
        sheet = book.get_sheet_by_name(name)
        expected.check_size(table.name, sheet.height - SAMPLE_ROWS, sheet.width)
        rows = [[_text(cell) for cell in row] for row in sheet.to_python()]
    except CalamineError as error:
        raise InputError(f"{table.name}: not a readable workbook ({error})") from error
    if len(book.sheet_names) > 1:
        table.name += f"#{name}"
    table.unit, top = "row", (sheet.start or (0, 0))[0] + 1
    lines = range(top, top + len(rows))
    header = find_header(rows[: 10 * SAMPLE_ROWS], lines, f"{table.name}, row", expected)
    width = len(header.names)
    data = [n for n in range(header.start, len(rows)) if not is_comment(rows[n], width)]
    for n in data:
        if any(rows[n][width:]):
            raise InputError(f"{table.name}, row {lines[n]}: a cell lies to the right of the table")
    return assemble(
        table, header, [from_rows([rows[n] for n in data], [lines[n] for n in data], width)], expected
    )


def _sheet(book: CalamineWorkbook, name: str, part: str | None, expected: Expected) -> str:
    sheets = [sheet for sheet in book.sheets_metadata if sheet.typ == SheetTypeEnum.WorkSheet]
    names = [sheet.name for sheet in sheets if part or sheet.visible == SheetVisibleEnum.Visible]
    if part is None and len(names) > 1 and not titled(names, expected.titles):
        # Sheets of notes have neither a familiar header nor several rows of numbers.
        def has_table(sheet: str) -> bool:
            rows = [
                [_text(cell) for cell in row] for row in book.get_sheet_by_name(sheet).to_python(nrows=50)
            ]
            return (
                any(known_names(row, expected) for row in rows)
                or sum(any(map(is_value, r)) for r in rows) > 3
            )

        names = [sheet for sheet in names if has_table(sheet)] or names
    return choose(name, names, part, expected.titles)


def _text(cell: Any) -> str:
    if isinstance(cell, bool):
        return str(cell).lower()
    if isinstance(cell, float):
        text = str(int(cell)) if cell.is_integer() and abs(cell) < 1e16 else repr(cell)
        # A stored number is never ambiguous, so it must not look like 1.234 for one thousand and more.
        return text + "0" if re.fullmatch(r"-?[1-9]\d{0,2}\.\d{3}", text) else text
    if isinstance(cell, datetime.date | datetime.time):
        return cell.isoformat()
    return str(cell).strip()
