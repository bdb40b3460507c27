"""Uses pgvector's own codec for asyncpg, which is binary."""
import asyncio

import asyncpg
import numpy as np
from pgvector import Vector
from pgvector.asyncpg import register_vector


async def main():
    conn = await asyncpg.connect()
    await conn.execute("CREATE EXTENSION IF NOT EXISTS vector")
    await register_vector(conn)
    await conn.execute("CREATE TABLE items (id int PRIMARY KEY, embedding vector(3), many vector[])")
    await conn.execute("INSERT INTO items VALUES (1, $1, $2), (2, $3, NULL)", np.array([1.5, 2, 3]), [Vector([1]), Vector([2, 3])], None)
    await conn.copy_records_to_table("items", records=[(3, [0.1, -2, 0], None)])
    print(await conn.fetch("SELECT * FROM items ORDER BY embedding <=> $1 LIMIT 5", [1, 1, 1]))
    await conn.close()


asyncio.run(main())
