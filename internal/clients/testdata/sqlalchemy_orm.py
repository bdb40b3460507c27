"""Creates a schema from classes, works on it through ORM sessions, and drops it."""

import datetime
import decimal
import enum
import os
import uuid
from typing import Any, Optional

import sqlalchemy as sa
from sqlalchemy import orm
from sqlalchemy.dialects import postgresql


class Genre(enum.Enum):
    novel = 1
    poetry = 2


class Base(orm.DeclarativeBase):
    metadata = sa.MetaData(schema="library")


class Author(Base):
    __tablename__ = "authors"
    __table_args__ = {"comment": "Who writes"}
    id: orm.Mapped[int] = orm.mapped_column(primary_key=True)
    name: orm.Mapped[str] = orm.mapped_column(sa.String(40), unique=True)
    key: orm.Mapped[uuid.UUID] = orm.mapped_column(default=uuid.uuid4)
    joined: orm.Mapped[datetime.datetime] = orm.mapped_column(sa.DateTime(timezone=True), server_default=sa.func.now())
    books: orm.Mapped[list["Book"]] = orm.relationship(back_populates="author", cascade="all, delete-orphan", order_by="Book.id")


class Book(Base):
    __tablename__ = "books"
    __table_args__ = (sa.CheckConstraint("price > 0", name="costs"),)
    id: orm.Mapped[int] = orm.mapped_column(sa.BigInteger, sa.Identity(), primary_key=True)
    author_id: orm.Mapped[int] = orm.mapped_column(sa.ForeignKey(Author.id), index=True)
    title: orm.Mapped[str]
    genre: orm.Mapped[Genre] = orm.mapped_column(sa.Enum(Genre, inherit_schema=True))
    price: orm.Mapped[decimal.Decimal] = orm.mapped_column(sa.Numeric(6, 2))
    tags: orm.Mapped[list[str]] = orm.mapped_column(postgresql.ARRAY(sa.Text), default=list)
    extra: orm.Mapped[Optional[dict[str, Any]]] = orm.mapped_column(postgresql.JSONB)
    version: orm.Mapped[int] = orm.mapped_column()
    author: orm.Mapped[Author] = orm.relationship(back_populates="books")
    __mapper_args__ = {"version_id_col": version}


engine = sa.create_engine(os.environ["DATABASE_URL"].replace("postgres://", "postgresql+psycopg://"), pool_pre_ping=True)
with engine.begin() as connection:
    connection.execute(sa.schema.CreateSchema("library"))
Base.metadata.create_all(engine)
Base.metadata.create_all(engine)
print("tables:", sorted(sa.inspect(engine).get_table_names("library")))

with orm.Session(engine) as session:
    for name, count in (("Ann", 3), ("Bo", 1), ("Cy", 0)):
        books = [Book(title=f"{name} {n}", genre=Genre(1 + n % 2), price=5 + n, tags=["t", name], extra={"n": n}) for n in range(count)]
        session.add(Author(name=name, books=books))
    session.commit()
    for load in (orm.joinedload, orm.selectinload, orm.lazyload):
        session.expire_all()
        authors = session.scalars(sa.select(Author).options(load(Author.books)).order_by(Author.name).limit(2)).unique()
        print([(a.id, a.name, a.joined.year > 2000, [(b.id, b.genre, b.price, b.tags, b.extra) for b in a.books]) for a in authors])
    print(session.execute(sa.select(Author.name, sa.func.sum(Book.price)).outerjoin(Book).group_by(Author.id).order_by(Author.name)).all())
    print(session.scalars(sa.select(Author.name).where(Author.books.any(Book.extra["n"].as_integer() > 1))).all())

    book = session.get_one(Book, 1, with_for_update=True)
    book.price += 1
    try:
        with session.begin_nested():
            session.add(Author(name="Ann"))
    except sa.exc.IntegrityError as error:
        print("refused:", error.orig.sqlstate)
    session.delete(session.scalars(sa.select(Author).filter_by(name="Bo")).one())
    session.commit()

    upsert = postgresql.insert(Author).values(name="Cy").on_conflict_do_update(index_elements=["name"], set_={"name": "Cyd"})
    print(session.scalar(upsert.returning(Author.name)), session.execute(sa.update(Book).where(Book.tags.contains(["Ann"])).values(title="x")).rowcount)
    session.rollback()
    print(session.execute(sa.select(Book.title, Book.price, Book.version).order_by(Book.id)).all(), session.query(Author).count())

Base.metadata.drop_all(engine)
with engine.begin() as connection:
    print("tables left:", sa.inspect(connection).get_table_names("library"), sa.inspect(connection).get_enums("library"))
    connection.execute(sa.schema.DropSchema("library"))
