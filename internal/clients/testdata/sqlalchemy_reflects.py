"""Prints all that SQLAlchemy's inspector finds, and reads the reflected tables."""

import os

import sqlalchemy as sa
from sqlalchemy.schema import CreateTable

engine = sa.create_engine(os.environ["DATABASE_URL"].replace("postgres://", "postgresql+psycopg://"))
inspector = sa.inspect(engine)
print(inspector.default_schema_name, [name for name in inspector.get_schema_names() if name != "freshet"])
print(inspector.get_enums("*"), inspector.get_domains(), inspector.has_schema("archive"), inspector.has_type("mood"))
print(inspector.has_table("orders"), inspector.has_table("nothing"), inspector.has_sequence("tickets"), inspector.has_index("orders", "orders_by_day"))
for schema in (None, "archive"):
    tables = sorted(inspector.get_table_names(schema))
    views = sorted(inspector.get_view_names(schema) + inspector.get_materialized_view_names(schema))
    print(tables, views, sorted(inspector.get_sequence_names(schema)), inspector.get_temp_table_names())
    for name in tables + views:
        for column in inspector.get_columns(name, schema):
            print(name, column)
        for aspect in ("pk_constraint", "foreign_keys", "indexes", "unique_constraints", "check_constraints", "table_comment"):
            print(name, aspect, getattr(inspector, "get_" + aspect)(name, schema))
    for name in views:
        print(inspector.get_view_definition(name, schema))

metadata = sa.MetaData()
metadata.reflect(engine, views=True)
metadata.reflect(engine, schema="archive")
with engine.connect() as connection:
    for name, table in sorted(metadata.tables.items()):
        print(sorted(line.strip(", ") for line in str(CreateTable(table).compile(engine)).splitlines()))
        for row in connection.execute(sa.select(table).order_by(table.c.id)):
            print(name, [str(value) for value in row])
