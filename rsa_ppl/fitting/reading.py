"""A CSV file or a DataFrame as named columns, with rows that a message can point to."""

import csv
import io
import math
import os
from collections.abc import Callable, Hashable, Sequence
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from rsa_ppl.core.errors import ModelError, show, unknown
from rsa_ppl.core.values import outcome_key
from rsa_ppl.fitting.spelling import Unreadable, decimal_mark, folded, parse, tidy

_ENCODINGS = ["utf_8", "utf_16", "cp1252"]
"""What spreadsheets save. A few labels are too little to tell other code pages apart."""
_SNIFFED_LINES = 30
_NAMED_ROWS = 8
_NAMED_PROBLEMS = 6

Row = tuple[int, list[str]]
"""A line number and the cells on that line."""


class DataError(ModelError):
    """Data that cannot be read, or that do not go with the model."""


class Sheet:
    """The rows of a data set. The cells of a file stay text until the agent gives them meaning."""

    def __init__(self, frame: pd.DataFrame, source: str | None = None) -> None:
        self.frame, self.source = frame, source

    def __len__(self) -> int:
        return len(self.frame)

    def find(self, name: Hashable) -> int | None:
        """The position of a column, whatever its letter case and spaces."""
        for spell in (lambda title: title, lambda title: folded(str(title))):
            found = [i for i, title in enumerate(self.frame.columns) if spell(title) == spell(name)]
            if len(found) > 1:
                raise DataError(f"The data have {len(found)} columns named {name!r}. Rename one.")
            if found:
                return found[0]
        return None

    def column(self, name: Hashable) -> "Column":
        position = self.find(name)
        if position is None:
            raise DataError(str(unknown("column", name, self.frame.columns)))
        return Column(self, name, self.frame.iloc[:, position])

    def keep(self, rows: np.ndarray) -> "Sheet":
        return Sheet(self.frame[rows], self.source)

    def name_rows(self, rows: np.ndarray) -> str:
        """The rows that a mask selects: by line in a file, and by index in a DataFrame."""
        index = self.frame.index[rows]
        noun = ("line" if self.source else "row") + "s" * (len(index) > 1)
        more = f" and {len(index) - _NAMED_ROWS:,} more" if len(index) > _NAMED_ROWS else ""
        return f"{noun} {', '.join(map(str, index[:_NAMED_ROWS]))}{more}"

    def error(
        self, heading: str, problems: Sequence[tuple[np.ndarray, str]], advice: str = ""
    ) -> DataError:
        """An error that lists what is wrong with each of some masks of rows."""
        lines = [f"{self.source}: {heading}" if self.source else heading]
        lines += [f"  {self.name_rows(rows)}: {what}" for rows, what in problems[:_NAMED_PROBLEMS]]
        if len(problems) > _NAMED_PROBLEMS:
            lines.append("  and more")
        return DataError("\n".join([*lines, advice] if advice else lines))

    def grouped_error(
        self, heading: str, groups: np.ndarray, problems: dict[int, str], advice: str = ""
    ) -> DataError:
        """The same for groups of rows, given the group of each row."""
        shown = list(problems.items())[: _NAMED_PROBLEMS + 1]
        return self.error(heading, [(groups == group, what) for group, what in shown], advice)


class Column:
    """The distinct cells of a column, and which of them each row holds. Blank cells are None."""

    def __init__(self, sheet: Sheet, name: Hashable, series: pd.Series) -> None:
        self.sheet, self.name = sheet, name
        if series.dtype == object and pd.api.types.infer_dtype(series) != "string":
            self.codes, _ = pd.factorize(pd.Series(map(outcome_key, series), dtype=object))
            self.codes = np.unique(self.codes, return_inverse=True)[1]
        else:
            self.codes, _ = pd.factorize(series, use_na_sentinel=False)
        first = np.unique(self.codes, return_index=True)[1]
        self.cells = [_plain(cell) for cell in series.iloc[first].tolist()]
        self.decimal = decimal_mark(self.cells)

    def read(self, reader: Callable[[Any], Any], advice: str = "") -> list[Any]:
        """`reader` applied to each distinct cell. Reports at once all that it cannot read."""
        values, problems = [], {}
        for code, cell in enumerate(self.cells):
            try:
                values.append(reader(cell))
            except Unreadable as problem:
                problems[code] = str(problem)
        if problems:
            heading = f"Some cells in the column {self.name!r} cannot be used."
            raise self.sheet.grouped_error(heading, self.codes, problems, advice)
        return values


def _plain(cell: Any) -> Any:
    if isinstance(cell, np.generic):
        cell = cell.item()
    return None if pd.isna(cell) is True or (isinstance(cell, str) and not tidy(cell)) else cell


def open_sheet(data: Any, known_column: Hashable = None) -> Sheet:
    """`data` without its blank rows. A file's header is the first line with `known_column`."""
    if isinstance(data, (str, os.PathLike)):
        sheet = _read_file(Path(data).expanduser(), known_column)
    elif isinstance(data, pd.DataFrame):
        sheet = Sheet(data[~_blank_rows(data)] if data.shape[1] > 1 else data)
    else:
        raise DataError(
            f"The data must be a DataFrame or the path of a CSV file, not {show(data)}."
        )
    if not len(sheet):
        raise DataError(f"There are no rows in {sheet.source or 'the data'}.")
    return sheet


def _blank_rows(frame: pd.DataFrame) -> np.ndarray:
    blank = np.ones(len(frame), bool)
    for position in range(frame.shape[1]):
        cells = frame.iloc[blank, position]
        spaces = [isinstance(cell, str) and not cell.strip() for cell in cells.tolist()]
        blank[blank] = cells.isna().to_numpy() | np.array(spaces, bool)
    return blank


def read_table(path: str | os.PathLike[str]) -> list[dict[str, Any]]:
    """A dict for each row of a CSV file, with numbers and truth values parsed."""
    sheet = open_sheet(path)
    columns = {name: _parsed(sheet.column(name)) for name in sheet.frame.columns if name}
    return [dict(zip(columns, row)) for row in zip(*columns.values())]


def _parsed(column: Column) -> list[Any]:
    values = column.read(lambda cell: "" if cell is None else parse(cell, column.decimal))
    return [values[code] for code in column.codes]


def _read_file(path: Path, known_column: Hashable) -> Sheet:
    rows = _rows(path)
    if not rows:
        raise DataError(f"{path} is empty.")
    start = _header_position(rows, known_column)
    header, body = [tidy(title) for title in rows[start][1]], rows[start + 1 :]
    width = len(header)
    if body and all(len(cells) == width + 1 and cells[-1].strip() for _, cells in body):
        if len({cells[0] for _, cells in body}) == len(body) and width > 1:
            header, width = ["", *header], width + 1  # R's write.table leaves row names untitled.
    for line, cells in body:
        if len(cells) != width:
            if "".join(cells[width:]).strip():
                raise DataError(
                    f"{path}, line {line} has {len(cells)} cells, and the header has {width}. "
                    "Put quotes around a cell that contains the separator."
                )
            cells[:] = (cells + [""] * width)[:width]
    lines, table = [line for line, _ in body], [cells for _, cells in body]
    return Sheet(pd.DataFrame(table, lines, header, dtype=object), str(path))


def _rows(path: Path) -> list[Row]:
    import charset_normalizer  # Here, since a DataFrame needs neither.
    import clevercsv

    readings = charset_normalizer.from_bytes(
        path.read_bytes(), threshold=math.inf, cp_isolation=_ENCODINGS
    )
    if not readings or path.suffix.lower() in (".xlsx", ".xls", ".ods", ".rds", ".parquet"):
        raise DataError(f"{path} is not text. Save it as CSV in UTF-8, or pass a DataFrame.")
    text = str(min(readings, key=lambda reading: reading.encoding != "utf_8"))
    lines = io.StringIO(text.replace("\0", ""), newline=None).readlines()
    sample = [line for line in lines[: 10 * _SNIFFED_LINES] if line.strip()][:_SNIFFED_LINES]
    dialect = clevercsv.Detector().detect("".join(sample), delimiters=[",", ";", "\t", "|"])
    separator = (dialect and dialect.delimiter) or ","
    reader = csv.reader(lines, delimiter=separator, skipinitialspace=True)
    rows, line = [], 1
    try:
        for cells in reader:
            if "".join(cells).strip():
                rows.append((line, cells))
            line = reader.line_num + 1
    except csv.Error as error:
        raise DataError(f"{path}, line {line}: {error}. Is a closing quote missing?") from None
    return rows


def _header_position(rows: list[Row], known_column: Hashable) -> int:
    """Where the header is. The titles and notes above it are narrower than the table."""
    top = [[folded(cell) for cell in cells if cell.strip()] for _, cells in rows[:_SNIFFED_LINES]]
    widths = [len(cells) for cells in top]
    named = [
        i for i, cells in enumerate(top) if known_column and folded(str(known_column)) in cells
    ]
    if named:
        return max(named, key=widths.__getitem__) if widths[named[0]] == 1 else named[0]
    usual = max(set(widths), key=lambda width: (widths.count(width), width))
    # The header lacks a title where R wrote row names.
    return next(i for i, width in enumerate(widths) if width >= max(usual - 1, min(usual, 2)))
