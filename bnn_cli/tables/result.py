"""A command's result, written as aligned text, CSV, TSV, JSON or a workbook."""

import math
import os
import sys
from collections.abc import Callable, Iterable, Iterator, Mapping
from functools import partial
from itertools import repeat
from typing import Any, NamedTuple, TextIO

from bnn_cli.errors import UsageError
from bnn_cli.files import replacing
from bnn_cli.tables.spelling import defused

FORMATS = ("table", "csv", "tsv", "json")
# Programs expect more than plain text under these names. Any other name, such as out.txt or run.3, gets it.
OTHER_KINDS = (
    "xls xlsm xlsb xltx ods fods numbers doc docx odt rtf ppt pptx pdf ps eps tex html htm xml yaml yml toml "
    "png svg jpg jpeg gif tif tiff bmp webp gz bz2 xz zst zip tar 7z jsonl ndjson parquet feather arrow "
    "h5 hdf5 nc npy npz pkl pickle mat rds rda rdata dta sav sas7bdat db sqlite"
)


class Result(NamedTuple):
    """Columns of equal length, by name. A missing value is None or NaN."""

    columns: Mapping[str, Any]
    lines: Callable[[], Iterable[str]] | None = None  # the command's own layout, in place of aligned columns
    document: Any = None  # the command's own JSON, in place of a list of rows
    unconverged: str | None = None  # why the exit status is 3
    decimals: Mapping[str, int] | None = None  # shown in text and workbooks, by column, which CSV and JSON ignore
    title: str = "Sheet1"  # of a workbook's first sheet
    sheets: Mapping[str, Mapping[str, Any]] | None = None  # a workbook's later sheets: columns, by title
    picture: bytes | None = None  # a PNG for a workbook's last sheet


def extension_of(path: str) -> str:
    return os.path.splitext(path)[1].lower().lstrip(".")


def check_extension(path: str) -> None:
    if (extension := extension_of(path)) in OTHER_KINDS.split():
        raise UsageError(f"cannot write a table as .{extension}. End {path} with .csv, .tsv, .json, .xlsx or .txt.")


def write_result(result: Result, form: str | None, path: str | None) -> None:
    """Write to stdout, or to `path` in the format that its extension names unless `form` is given."""
    if path is None:
        _WRITERS[form or "table"](result, sys.stdout)
        return
    extension = extension_of(path)
    with replacing(path) as scratch:
        if extension == "xlsx":
            _write_workbook(result, scratch)
        else:
            with _opened(scratch) as file:
                _WRITERS.get(form or extension, _write_text)(result, file)


def write_in_parts(parts: Iterable[Mapping[str, Any]], path: str) -> None:
    """A table too long to hold in memory, as CSV or TSV. Each part has the same columns."""
    with replacing(path) as scratch, _opened(scratch) as file:
        for number, columns in enumerate(parts):
            _write_csv(Result(columns), file, "\t" if extension_of(path) == "tsv" else ",", has_header=not number)


def _opened(path: str) -> TextIO:
    return open(path, "w", encoding="utf-8", errors="backslashreplace", newline="")


def aligned_lines(columns: Mapping[str, Any], decimals: Mapping[str, int] | None = None) -> Iterator[str]:
    forms = {name: f"z.{count}f" for name, count in (decimals or {}).items()}
    cells = [
        [name, *map(_cell_text, _values(column), repeat(forms.get(name, ".6g")))] for name, column in columns.items()
    ]
    layout = "  ".join(f"{{:>{max(map(len, column))}}}" for column in cells)
    return (layout.format(*row).rstrip() for row in zip(*cells, strict=True))


def _cell_text(value: Any, form: str) -> str:
    if value is None:
        return "-"
    return format(value, form) if isinstance(value, float) else str(value)


def _plain(value: Any) -> Any:
    """Python's own types throughout, with None for a number that is not finite."""
    if isinstance(value, float):
        return float(value) if math.isfinite(value) else None
    if isinstance(value, Mapping):
        return {key: _plain(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [_plain(item) for item in value]
    return _plain(value.tolist()) if hasattr(value, "tolist") else value


def _values(column: Any) -> list[Any]:
    if _is_numeric(column) and abs(column).max(initial=0) < math.inf:  # All are finite, so none needs a look.
        return column.tolist()
    cells = column.tolist() if hasattr(column, "tolist") else list(column)
    return cells if set(map(type, cells)) <= {str, int, bool, type(None)} else _plain(cells)


def _is_numeric(column: Any) -> bool:
    return hasattr(column, "dtype") and column.dtype.kind in "fiu"


def _rows(result: Result) -> Iterator[tuple[Any, ...]]:
    return zip(*map(_values, result.columns.values()), strict=True)


def _write_text(result: Result, file: TextIO) -> None:
    lines = result.lines() if result.lines else aligned_lines(result.columns, result.decimals)
    file.writelines(f"{line}\n" for line in lines)


def _defused(cells: list[Any]) -> Iterable[Any]:
    """Labels repeat, so each is looked at once."""
    texts = set(cells) if set(map(type, cells)) == {str} else {cell for cell in cells if isinstance(cell, str)}
    changes = {text: safe for text in texts if (safe := defused(text)) != text}
    return (changes.get(cell, cell) if isinstance(cell, str) else cell for cell in cells) if changes else cells


def _write_csv(result: Result, file: TextIO, separator: str = ",", has_header: bool = True) -> None:
    import csv

    writer = csv.writer(file, delimiter=separator, lineterminator="\n")
    if has_header:
        writer.writerow(_defused(list(result.columns)))
    columns = (_values(each) if _is_numeric(each) else _defused(_values(each)) for each in result.columns.values())
    writer.writerows(zip(*columns, strict=True))


def _write_json(result: Result, file: TextIO) -> None:
    import json

    if result.document is None:
        rows = (json.dumps(dict(zip(result.columns, row, strict=True)), default=str) for row in _rows(result))
    elif isinstance(result.document, list):  # Indenting would use the encoder written in Python, which is slow.
        rows = (json.dumps(_plain(item), default=str) for item in result.document)
    else:
        file.write(json.dumps(_plain(result.document), indent=1, default=str) + "\n")
        return
    file.write("[")
    file.writelines(f"{',' * bool(number)}\n{row}" for number, row in enumerate(rows))
    file.write("\n]\n")


def _write_workbook(result: Result, path: str) -> None:
    from bnn_cli.tables.xlsx import write_workbook

    tables = {result.title: result.columns, **(result.sheets or {})}
    sheets = {title: {name: _values(column) for name, column in table.items()} for title, table in tables.items()}
    write_workbook(path, sheets, result.decimals or {}, result.picture)


_WRITERS: dict[str, Callable[[Result, TextIO], None]] = {
    "table": _write_text,
    "csv": _write_csv,
    "tsv": partial(_write_csv, separator="\t"),
    "json": _write_json,
}


def named_columns(columns: Iterable[tuple[str, Any]]) -> dict[str, Any]:
    """Columns by name, where a user's name may repeat one of ours: the later gains a trailing underscore."""
    named: dict[str, Any] = {}
    for name, values in columns:
        while name in named:
            name += "_"
        named[name] = values
    return named
