"""Uses pgvector's own column type for SQLAlchemy: queries, aggregates and reflection."""
from pgvector.sqlalchemy import VECTOR, avg, sum
from sqlalchemy import create_engine, inspect, select, text
from sqlalchemy.orm import DeclarativeBase, Mapped, Session, mapped_column


class Base(DeclarativeBase):
    pass


class Item(Base):
    __tablename__ = "items"
    id: Mapped[int] = mapped_column(primary_key=True)
    embedding = mapped_column(VECTOR(3))


engine = create_engine("postgresql+psycopg://")
with engine.begin() as conn:
    conn.execute(text("CREATE EXTENSION IF NOT EXISTS vector"))
Base.metadata.create_all(engine)
with Session(engine) as session:
    session.add_all(Item(embedding=embedding) for embedding in ([1, 1, 1], [2, 2, 3], [1, -1, 2], None))
    session.commit()
    column = Item.embedding
    for distance in (column.l2_distance, column.max_inner_product, column.cosine_distance, column.l1_distance):
        print(session.execute(select(Item.id, column, distance([1, 2, 2])).order_by(distance([1, 2, 2])).limit(3)).all())
    print(session.execute(select(avg(column), sum(column))).one())
print([(column["name"], column["type"]) for column in inspect(engine).get_columns("items")])
