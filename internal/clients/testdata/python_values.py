"""A value of every type, as both Python drivers take and give it."""
from datetime import date, datetime, time, timedelta, timezone
from decimal import Decimal
from uuid import UUID

SHARED = {
    "boolean": True,
    "smallint": -(2**15),
    "integer": 2**31 - 1,
    "bigint": -(2**63),
    "real": 1.5,
    "double precision": -0.1,
    "numeric": Decimal("-12345678901234567890.0123456789"),
    "text": "é😀 '\"\\{,}\n",
    "varchar(5)": "NULL",
    "char(2)": "é ",
    "bytea": b"\x00\xff\\",
    "date": date(1969, 12, 31),
    "time": time(23, 59, 59, 999999),
    "timestamp": datetime(2024, 2, 29, 1, 2, 3, 4),
    "timestamptz": datetime(2024, 2, 29, 1, 2, 3, 4, timezone(timedelta(hours=5, minutes=30))),
    "interval": timedelta(days=-3, microseconds=5),
    "uuid": UUID("00112233-4455-6677-8899-aabbccddeeff"),
}
