"""Uses psycopg's pipelines, server-side cursors, nested transactions and diagnostics."""
import psycopg

with psycopg.connect() as conn:
    conn.execute("CREATE TABLE t (n int PRIMARY KEY)")
    conn.cursor().executemany("INSERT INTO t VALUES (%s)", [[n] for n in range(500)])
    conn.commit()

    with conn.cursor("all") as cursor:
        cursor.execute("SELECT n FROM t WHERE n >= %s ORDER BY n", [100])
        conn.execute("DELETE FROM t WHERE n > 9")
        cursor.scroll(50)
        print(cursor.fetchone(), sum(n for (n,) in cursor))
    conn.rollback()

    with conn.cursor("held", withhold=True, binary=True) as cursor:
        cursor.execute("SELECT count(*) FROM t")
        conn.commit()
        print(cursor.fetchall())
    conn.commit()

    try:
        with conn.pipeline():
            conn.execute("INSERT INTO t VALUES (1000)")
            conn.execute("INSERT INTO t VALUES (1)")
    except psycopg.errors.UniqueViolation as error:
        print(error.diag.schema_name, error.diag.table_name, error.diag.constraint_name)
    conn.rollback()

    with conn.transaction():
        conn.execute("SELECT set_config('app.who', %s, true)", ["ann"])
        with conn.transaction(force_rollback=True):
            conn.execute("SET LOCAL app.who = 'bob'")
            conn.execute("DELETE FROM t")
        print(conn.execute("SELECT current_setting('app.who'), count(*) FROM t").fetchone())
    print(conn.execute("SHOW app.who").fetchone())
