"""Compares Parquet files, as pyarrow reads them, with rows as to_json shows them.

Standard input is a JSON object from the path of a file to its rows, a line each.
Each difference is printed.
"""
import datetime
import json
import math
import re
import struct
import sys
import uuid
from decimal import Decimal
from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq

MICROS = {"s": 10**6, "ms": 1000, "us": 1, "ns": Decimal("0.001")}
DAY = 86_400_000_000


def parse(text):
    return json.loads(text, parse_float=Decimal, parse_int=Decimal)


def days(text):
    """Counts from 1970, also past the year 9999: the calendar repeats every 400 years."""
    year, month, day = map(int, text.split("-"))
    cycles, year = divmod(year, 400)
    return (datetime.date(2000 + year, month, day) - datetime.date(1970, 1, 1)).days + (cycles - 5) * 146_097


def clock(text):
    hours, minutes, seconds = re.sub(r"\+00:00$", "", text).split(":")
    return (int(hours) * 3600 + int(minutes) * 60 + Decimal(seconds)) * 10**6


def same_float(want, got, kind):
    if math.isnan(want):
        return got == "NaN"
    code = "d" if pa.types.is_float64(kind) else "f"
    return struct.pack(code, want) == struct.pack(code, float(got))


def same(scalar, got):
    kind, is_a = scalar.type, pa.types
    if not scalar.is_valid:
        return got is None
    if kind == pa.json_():
        return parse(scalar.as_py()) == got
    if got is None:
        return False
    if kind == pa.uuid():
        return scalar.as_py() == uuid.UUID(got)
    if isinstance(kind, pa.BaseExtensionType) or is_a.is_dictionary(kind):
        return same(scalar.value, got)
    if is_a.is_map(kind):
        keys = [key if isinstance(key, str) else json.dumps(key) for key in scalar.values.field(0).to_pylist()]
        return set(keys) == set(got) and all(same(value, got[key]) for key, value in zip(keys, scalar.values.field(1)))
    if is_a.is_struct(kind):
        return set(scalar) == set(got) and all(same(value, got[name]) for name, value in scalar.items())
    if isinstance(scalar, pa.ListScalar):
        if isinstance(got, dict):  # pyarrow takes a map without values for a list of keys.
            return got == {str(key): None for key in scalar.as_py()}
        return len(scalar) == len(got) and all(map(same, scalar.values, got))
    if is_a.is_floating(kind):
        return same_float(float(scalar.as_py()), got, kind)
    if is_a.is_timestamp(kind):
        date, time = got.split("T")
        return math.floor(scalar.value * MICROS[kind.unit]) == days(date) * DAY + clock(time) and bool(kind.tz) == ("+" in time)
    if is_a.is_time(kind):
        return math.floor(scalar.value * MICROS[kind.unit]) == clock(got)
    if is_a.is_date32(kind):
        return scalar.value == days(got)
    want = scalar.as_py()
    if isinstance(want, bytes):
        return "\\x" + want.hex() == got
    return want == got and isinstance(want, bool) == isinstance(got, bool)


def expected(path):
    if path.endswith("/int96_from_spark.parquet"):
        # pyarrow misreads the year 290000 here, so the values come from the file's description.
        description = Path(path).with_suffix(".md").read_text()
        values = re.search(r"^\d{16}, .*", description, re.MULTILINE)[0]
        return pa.table({"a": pa.array(json.loads(f"[{values}]"), pa.timestamp("us"))})
    return pq.ParquetFile(path, coerce_int96_timestamp_unit="us", arrow_extensions_enabled=True, page_checksum_verification=True).read()


def difference(path, lines):
    table = expected(path)
    rows = [list(parse(line).values()) for line in lines.split("\n") if line]
    if len(rows) != table.num_rows or any(len(row) != table.num_columns for row in rows):
        return f"{len(rows)} rows such as {rows[:1]}, and pyarrow has {table.num_rows} of {table.num_columns} columns"
    for i, column in enumerate(table.columns):
        for number, (scalar, row) in enumerate(zip(column, rows), 1):
            if not same(scalar, row[i]):
                return f"row {number} of {table.column_names[i]} is {row[i]!r}, and pyarrow has {getattr(scalar, 'value', scalar)} ({scalar.type})"
    return None


for path, lines in json.load(sys.stdin).items():
    if found := difference(path, lines):
        print(f"{path}: {found}")
