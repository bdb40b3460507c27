"""Python's deltalake as the other reader and writer of the tests' tables.

Each line of input is Python code, as a JSON string, to run in this module. Each
line of output is what that code printed, or its traceback, as a JSON object.
"""

import contextlib
import datetime
import decimal
import io
import json
import pathlib  # noqa: F401 (for the tests' code)
import struct
import sys
import traceback
from collections import Counter
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc  # noqa: F401
import pyarrow.parquet as pq
from deltalake import DeltaTable, QueryBuilder, write_deltalake

# How to reach the test's own S3 server.
storage: dict[str, str] = json.loads(sys.argv[1])


def options(location: str) -> dict[str, str] | None:
    return storage if location.startswith("s3://") else None


def table(location: str, version: int | None = None) -> DeltaTable:
    return DeltaTable(location, version=version, storage_options=options(location))


def write(location: str, mode: str, columns: dict[str, Any], **more: Any) -> None:
    write_deltalake(location, pa.table(columns), mode=mode, storage_options=options(location), **more)


def query(location: str, sql: str = "SELECT * FROM t") -> pa.Table:
    """Reads through DataFusion, which knows more reader features than to_pyarrow_table."""
    return pa.table(QueryBuilder().register("t", table(location)).execute(sql).read_all())


def read_expected(directory: str) -> pa.Table:
    return pq.read_table(directory, coerce_int96_timestamp_unit="us")


def read_live_files(location: str) -> pa.Table:
    """For a table with column mapping, and neither partitions nor deletion vectors."""
    physical = [field.metadata["delta.columnMapping.physicalName"] for field in table(location).schema().fields]
    return pa.concat_tables(pq.read_table(path, columns=physical) for path in table(location).file_uris())


def canonical(value: Any, kind: pa.DataType) -> Any:
    """Gives a value of Arrow and its JSON from Freshet one hashable form."""
    is_a = pa.types
    if value is None:
        return None
    if is_a.is_struct(kind):
        assert set(value) == {field.name for field in kind}, (value, kind)
        return tuple(canonical(value[field.name], field.type) for field in kind)
    if is_a.is_map(kind):
        if isinstance(value, dict):
            textual = "string" in str(kind.key_type) or "binary" in str(kind.key_type) or is_a.is_temporal(kind.key_type)
            value = [(key if textual else parse(key), item) for key, item in value.items()]
        return frozenset((canonical(key, kind.key_type), canonical(item, kind.item_type)) for key, item in value)
    if is_a.is_nested(kind):
        return tuple(canonical(item, kind.value_type) for item in value)
    if is_a.is_float32(kind):
        return repr(struct.unpack("f", struct.pack("f", float(value)))[0])
    if is_a.is_floating(kind):
        return repr(float(value))
    if not isinstance(value, str):
        if is_a.is_timestamp(kind) and value.tzinfo:
            return value.astimezone(datetime.UTC).replace(tzinfo=None)
        return value
    if is_a.is_timestamp(kind):
        return canonical(datetime.datetime.fromisoformat(value), kind)
    if is_a.is_date(kind):
        return datetime.date.fromisoformat(value)
    return bytes.fromhex(value.removeprefix("\\x")) if "binary" in str(kind) else value


def parse(text: str) -> Any:
    return json.loads(text, parse_float=decimal.Decimal, parse_int=decimal.Decimal)


def same_rows(theirs: pa.Table, lines: str) -> None:
    """Compares a table with Freshet's rows, which are JSON objects with the columns in the same order."""
    kinds = theirs.schema.types

    def count(rows: Any) -> Counter:
        return Counter(tuple(canonical(value, kind) for value, kind in zip(row, kinds, strict=True)) for row in rows)

    want = count(zip(*(column.to_pylist() for column in theirs.columns)))
    got = count(parse(line).values() for line in lines.split("\n") if line)
    assert got == want, f"only in Freshet: {list((got - want).items())[:3]}\nonly in Python: {list((want - got).items())[:3]}"


for request in sys.stdin:
    printed, failure = io.StringIO(), ""
    try:
        with contextlib.redirect_stdout(printed):
            exec(json.loads(request))
    except BaseException:  # A panic in deltalake is no Exception.
        failure = traceback.format_exc()
    print(json.dumps({"printed": printed.getvalue().strip(), "failure": failure}))
