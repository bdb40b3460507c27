"""Has psycopg and asyncpg look up an enum and its array, and read the catalogs' own types in text and binary."""

import asyncio
import os

import asyncpg
import psycopg
from psycopg.types import TypeInfo
from psycopg.types.composite import CompositeInfo
from psycopg.types.enum import EnumInfo, register_enum

URL = os.environ["DATABASE_URL"]
CATALOG_VALUES = "SELECT oid, relname, relkind, ARRAY[oid], ARRAY[relname] FROM pg_class WHERE relname = 'pg_class'"

with psycopg.connect(URL) as connection:
    info = EnumInfo.fetch(connection, "mood")
    print(info.name, info.labels, info.regtype, info.array_oid > 0, TypeInfo.fetch(connection, "nothing"), TypeInfo.fetch(connection, "varchar").array_oid)
    print(CompositeInfo.fetch(connection, "archive.notes").field_names)
    register_enum(info, connection)
    for binary in (False, True):
        print(connection.execute("SELECT feeling, moods FROM customers WHERE feeling = %s ORDER BY id", [info.enum["ok"]], binary=binary).fetchall())
        print(connection.execute(CATALOG_VALUES, binary=binary).fetchall())
        print(connection.execute("SELECT 1259::regclass, 23::regtype, '1 2'::int2vector, '7'::oidvector, ''::int2vector", binary=binary).fetchall())


async def main() -> None:
    connection = await asyncpg.connect(URL)
    print(await connection.fetch("SELECT feeling, moods, tags FROM customers WHERE feeling = ANY ($1) ORDER BY id", ["ok", "très bien"]))
    print(await connection.fetchval("SELECT $1::mood[]", [["sad"], [None]]))
    print(await connection.fetch(CATALOG_VALUES))
    print(await connection.fetchrow('SELECT $1::regclass, $2::oid, $3::name, $4::"char", $5::regtype[]', "public.orders", 2**32 - 1, "é", b"r", ["int4"]))
    await connection.set_type_codec("mood", encoder=str.lower, decoder=str.upper)
    print(await connection.fetchval("SELECT $1::mood", "SAD"))
    await connection.close()


asyncio.run(main())
