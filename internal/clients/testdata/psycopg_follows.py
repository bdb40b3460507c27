"""Follows a subscription with psycopg: as a stream, through COPY, and with a cursor."""
import psycopg

with psycopg.connect(autocommit=True) as writer, psycopg.connect(autocommit=True) as reader:
    writer.execute("CREATE TABLE followed (n int); INSERT INTO followed VALUES (1)")

    rows = reader.cursor().stream("SUBSCRIBE followed")
    assert next(rows)[1:] == (1, 1)
    writer.execute("UPDATE followed SET n = 2")
    assert [next(rows)[1:], next(rows)[1:]] == [(-1, 1), (1, 2)]
    rows.close()

    try:
        with reader.cursor().copy("COPY (SUBSCRIBE followed) TO STDOUT") as copy:
            assert copy.read_row()[1:] == ("1", "2")
            writer.execute("UPDATE followed SET n = 3")
            assert [copy.read_row()[1:], copy.read_row()[1:]] == [("-1", "2"), ("1", "3")]
            reader.cancel()
            copy.read_row()
        raise AssertionError("the subscription was not cancelled")
    except psycopg.errors.QueryCanceled:
        pass

    with reader.transaction(), reader.cursor("changes") as cursor:
        cursor.execute("SUBSCRIBE followed")
        assert [column.name for column in cursor.description] == ["_time", "_diff", "n"]
        assert [row[1:] for row in cursor.fetchmany(100)] == [(1, 3)]
        writer.execute("DELETE FROM followed")
        assert [row[1:] for row in cursor.fetchall()] == [(-1, 3)]
print("followed")
