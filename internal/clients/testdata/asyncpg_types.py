"""Sends every type through asyncpg, which speaks binary, and reads it back."""
import asyncio

import asyncpg

from python_values import SHARED

VALUES = SHARED | {
    "json": '{"b":  1}',
    "jsonb": '{"a": [null]}',
    "jsonpath": '$."a"[*]',
    "bit(3)": asyncpg.BitString("101"),
    "varbit": asyncpg.BitString("111100001"),
    "mood": "glad",
}


async def main():
    conn = await asyncpg.connect(statement_cache_size=0)
    await conn.execute("CREATE TYPE mood AS ENUM ('sad', 'glad')")
    for name, value in VALUES.items():
        await conn.execute(f"CREATE TABLE t (one {name}, many {name}[], absent {name})")
        row = (value, [value, None], None)
        got = await conn.fetchrow("INSERT INTO t VALUES ($1, $2, $3) RETURNING *", *row)
        assert tuple(got) == row, (name, got)
        # asyncpg has only text codecs for these, and its COPY is binary.
        if name not in ("jsonpath", "mood"):
            await conn.copy_records_to_table("t", records=[row])
            assert [tuple(got) for got in await conn.fetch("TABLE t")] == [row, row], name
        await conn.execute("DROP TABLE t")
        print(name)
    assert await conn.fetchval("SELECT (1, 'a'::text)") == (1, "a")
    await conn.close()


asyncio.run(main())
