"""Uses pgvector's own adapters for psycopg, in text, in binary and with COPY."""
import numpy as np
import psycopg
from pgvector import Vector
from pgvector.psycopg import register_vector

with psycopg.connect(autocommit=True) as conn:
    conn.execute("CREATE EXTENSION IF NOT EXISTS vector")
    register_vector(conn)
    conn.execute("CREATE TABLE items (id bigserial PRIMARY KEY, embedding vector(3), many vector[])")
    conn.execute("INSERT INTO items (embedding, many) VALUES (%t, %t)", (np.array([1.5, 2, 3]), [Vector([1]), Vector([2, 3])]))
    conn.execute("INSERT INTO items (embedding, many) VALUES (%b, %b)", (Vector([0.1, -2, 0]), [Vector([4])]))
    conn.execute("INSERT INTO items (embedding) VALUES (%s), (%s)", ([1.0, 1.0, 1.0], None))
    with conn.cursor().copy("COPY items (embedding) FROM STDIN (FORMAT BINARY)") as copy:
        copy.set_types(["vector"])
        copy.write_row([np.array([7, 8, 9])])
    with conn.cursor().copy("COPY (SELECT embedding FROM items ORDER BY id) TO STDOUT (FORMAT BINARY)") as copy:
        copy.set_types(["vector"])
        print(list(copy.rows()))
    for binary in (False, True):
        print(conn.execute("SELECT * FROM items ORDER BY embedding <-> %s LIMIT 5", (np.array([1, 1, 1]),), binary=binary).fetchall())
