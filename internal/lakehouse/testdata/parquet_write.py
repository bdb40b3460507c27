"""Writes one table into a directory in many of the ways that pyarrow and DuckDB can."""
import datetime
import os
import random
import sys
import uuid
from decimal import Decimal

import duckdb
import pyarrow as pa
import pyarrow.parquet as pq

os.chdir(sys.argv[1])
random.seed(1)
pick = random.randrange


def column(kind, make):
    return pa.array([None if pick(5) == 0 else make() for _ in range(300)], kind)


def several(make):
    return [None if pick(5) == 0 else make() for _ in range(pick(4))]


point = pa.struct([("x", pa.float64()), ("tags", pa.list_(pa.string()))])
table = pa.table({
    "flag": column(pa.bool_(), lambda: pick(2) == 0),
    "tiny": column(pa.int8(), lambda: pick(-128, 128)),
    "unsigned": column(pa.uint32(), lambda: pick(2**32)),
    "huge": column(pa.uint64(), lambda: pick(2**64)),
    "whole": column(pa.int64(), lambda: pick(-2**63, 2**63)),
    "single": column(pa.float32(), random.random),
    "double": column(pa.float64(), lambda: random.choice([float("nan"), float("inf"), -0.0, random.random()])),
    "money": column(pa.decimal128(9, 2), lambda: Decimal(pick(-10**9 + 1, 10**9)) / 100),
    "wide": column(pa.decimal128(38, 9), lambda: Decimal(f"{pick(-10**37, 10**37)}e-9")),
    "word": column(pa.string(), lambda: "naïve\n" * pick(3)),
    "bytes": column(pa.binary(), lambda: random.randbytes(pick(5))),
    "id": column(pa.uuid(), lambda: uuid.UUID(int=pick(2**128)).bytes),
    "day": column(pa.date32(), lambda: datetime.date(1900, 1, 1) + datetime.timedelta(pick(60000))),
    "clock": column(pa.time32("ms"), lambda: pick(86_400_000)),
    "moment": column(pa.timestamp("ns"), lambda: pick(-2**61, 2**61)),
    "numbers": column(pa.list_(pa.int32()), lambda: several(lambda: pick(9))),
    "grid": column(pa.list_(pa.list_(pa.int32())), lambda: several(lambda: several(lambda: pick(9)))),
    "points": column(pa.list_(point), lambda: several(lambda: {"x": random.random(), "tags": several(lambda: "t")})),
    "names": column(pa.map_(pa.int32(), pa.string()), lambda: list(enumerate(several(lambda: "v")))),
})
zoned = table.append_column("instant", column(pa.timestamp("ms", "Europe/Paris"), lambda: pick(2**41)))

for i, codec in enumerate(["none", "snappy", "gzip", "brotli", "zstd", "lz4"]):
    pq.write_table(zoned, f"{codec}.parquet", compression=codec, data_page_version=f"{i % 2 + 1}.0", use_dictionary=i < 3,
                   row_group_size=130, data_page_size=64, write_batch_size=16, write_page_checksum=True, store_decimal_as_integer=i > 3)
pq.write_table(table, "encodings.parquet", use_dictionary=False, use_deprecated_int96_timestamps=True, column_encoding={
    "flag": "RLE", "whole": "DELTA_BINARY_PACKED", "unsigned": "DELTA_BINARY_PACKED", "double": "BYTE_STREAM_SPLIT",
    "wide": "BYTE_STREAM_SPLIT", "word": "DELTA_BYTE_ARRAY", "bytes": "DELTA_LENGTH_BYTE_ARRAY"})
duckdb.sql("COPY zoned TO 'duckdb_v1.parquet'")
# pyarrow cannot read the deltas that DuckDB writes for 32 unsigned bits.
duckdb.sql("COPY (SELECT * EXCLUDE (unsigned) FROM zoned) TO 'duckdb_v2.parquet' (PARQUET_VERSION V2)")

duckdb.sql("COPY (SELECT 1::variant AS v) TO 'variant.parquet'")
with open("none.parquet", "rb") as whole, open("cut_short.parquet", "wb") as cut:
    cut.write(whole.read()[:-100])
