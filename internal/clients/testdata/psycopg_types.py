"""Sends every type through psycopg and reads it back, as text and in binary."""
import enum

import psycopg
from psycopg.types.enum import EnumInfo, register_enum
from psycopg.types.json import Json, Jsonb

from python_values import SHARED

Mood = enum.Enum("Mood", ["sad", "glad"])
WRAPPERS = {"json": Json, "jsonb": Jsonb}
# psycopg has no binary form for these, and no arrays of them.
TEXT_ONLY = {"bit(3)": "101", "varbit": "1", "jsonpath": '$."a"[*]'}

with psycopg.connect(autocommit=True) as conn:
    conn.execute("CREATE TYPE mood AS ENUM ('sad', 'glad')")
    register_enum(EnumInfo.fetch(conn, "mood"), conn, Mood)
    values = SHARED | TEXT_ONLY | {"json": {"b": [1, None]}, "jsonb": {"a": "é"}, "mood": Mood.glad}
    for name, value in values.items():
        sent = WRAPPERS.get(name, lambda v: v)(value)
        conn.execute(f"CREATE TABLE t (one {name}, many {name}[], absent {name})")
        if name in TEXT_ONLY:
            assert conn.execute("INSERT INTO t VALUES (%s) RETURNING one", [sent]).fetchone() == (value,), name
        else:
            want = (value, [value, None], None)
            for marker, binary in [("%s", False), ("%t", True), ("%b", False), ("%b", True)]:
                insert = f"INSERT INTO t VALUES ({marker}, {marker}, {marker}) RETURNING *"
                for prepare in (False, True):
                    got = conn.execute(insert, [sent, [sent, None], None], binary=binary, prepare=prepare).fetchone()
                    assert got == want, (name, marker, binary, got)
            oids = [column.type_code for column in conn.execute("TABLE t").description]
            # Dumping by the column's own type needs a dumper for it, which char lacks in binary.
            for form in ["text"] if name == "char(2)" else ["text", "binary"]:
                conn.execute("TRUNCATE t")
                with conn.cursor().copy(f"COPY t FROM STDIN (FORMAT {form})") as copy:
                    if form == "binary":
                        copy.set_types(oids)
                    copy.write_row([sent, [sent, None], None])
                with conn.cursor().copy(f"COPY t TO STDOUT (FORMAT {form})") as copy:
                    copy.set_types(oids)
                    assert list(copy.rows()) == [want], (name, form)
        conn.execute("DROP TABLE t")
        print(name)
    assert conn.execute("SELECT (1, 'a'::text)", binary=True).fetchone() == ((1, "a"),)
