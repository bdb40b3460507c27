"""Follows a subscription with asyncpg: through its cursor, and with FETCH."""
import asyncio

import asyncpg


async def main():
    writer, reader = await asyncpg.connect(), await asyncpg.connect()
    await writer.execute("CREATE TABLE followed (n int); INSERT INTO followed VALUES (1)")
    async with reader.transaction():
        rows = aiter(reader.cursor("SUBSCRIBE followed"))
        assert (await anext(rows))[1:] == (1, 1)
        await writer.execute("UPDATE followed SET n = 2")
        assert [(await anext(rows))[1:], (await anext(rows))[1:]] == [(-1, 1), (1, 2)]
    async with reader.transaction():
        await reader.execute("DECLARE c CURSOR FOR SUBSCRIBE followed ENVELOPE UPSERT (KEY (n))")
        assert [row[1:] for row in await reader.fetch("FETCH ALL c")] == [("upsert", 2)]
        await writer.execute("DELETE FROM followed")
        assert [row[1:] for row in await reader.fetch("FETCH ALL c")] == [("delete", 2)]
    print("followed")


asyncio.run(main())
