"""Prints a relation's rows and then its changes, each exactly once, however often the connection is lost."""

import sys
import time
from collections.abc import Iterator
from typing import Any

import psycopg
from psycopg import sql

SHUTTING_DOWN = "57P01"


def follow(url: str, relation: str, after: int | None) -> Iterator[tuple[int, list[list[Any]]]]:
    """Yields each time up to which the changes are whole, with those since the last."""
    query = sql.SQL("SUBSCRIBE {} WITH (progress = true)").format(sql.Identifier(relation))
    if after is not None:
        query += sql.SQL(" AFTER {}").format(after)
    with psycopg.connect(url, autocommit=True) as conn:
        pending: list[list[Any]] = []
        for at, progress, *change in conn.cursor().stream(query):
            if progress:
                yield at, pending
                pending = []
            else:
                pending.append(change)


def main(url: str, relation: str) -> None:
    # A program that keeps its own state would store this with it.
    after: int | None = None
    while True:
        try:
            for after, changes in follow(url, relation, after):
                for diff, *row in changes:
                    print(diff, *row, flush=True)
        except psycopg.OperationalError as error:
            if error.sqlstate not in (None, SHUTTING_DOWN):
                raise
            print("reconnecting:", error, file=sys.stderr)
        time.sleep(0.5)


if __name__ == "__main__":
    if len(sys.argv) != 3:
        sys.exit("usage: subscribe.py URL RELATION")
    main(sys.argv[1], sys.argv[2])
