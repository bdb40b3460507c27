"""Uses asyncpg's pool, cursors, statement cache and cancellation."""
import asyncio

import asyncpg


async def main():
    async with asyncpg.create_pool(min_size=1, max_size=1) as pool:
        await pool.execute("CREATE TABLE t (n int PRIMARY KEY); SET application_name = 'borrowed'")
        print(repr(await pool.fetchval("SHOW application_name")))
        await pool.executemany("INSERT INTO t VALUES ($1)", [[n] for n in range(500)])

        async with pool.acquire() as conn, conn.transaction():
            cursor = await conn.cursor("SELECT n FROM t ORDER BY n")
            await conn.execute("DELETE FROM t WHERE n >= 200")
            print(await cursor.forward(300), await cursor.fetch(2))
            print(sum([row["n"] async for row in conn.cursor("TABLE t", prefetch=30)]))

        # The driver prepares a cached statement again when it is told that its columns have changed.
        print(await pool.fetchrow("SELECT * FROM t WHERE n = $1", 1))
        await pool.execute("ALTER TABLE t ADD COLUMN more text")
        print(await pool.fetchrow("SELECT * FROM t WHERE n = $1", 1))

        try:
            await pool.fetchval("SELECT count(*) FROM t a, t b, t c, t d, t e WHERE a.n + b.n + c.n + d.n + e.n < 0", timeout=0.1)
        except TimeoutError:
            print(await pool.fetchval("SELECT count(*) FROM t"))


asyncio.run(main())
