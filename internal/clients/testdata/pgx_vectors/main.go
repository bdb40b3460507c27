// Uses pgvector's own codec for pgx. It is a module apart, to keep that library's requirements out of Freshet's.
package main

import (
	"context"
	"fmt"
	"log"

	"github.com/jackc/pgx/v5"
	"github.com/pgvector/pgvector-go"
	pgxvector "github.com/pgvector/pgvector-go/pgx"
)

func must[T any](value T, err error) T {
	if err != nil {
		log.Fatal(err)
	}
	return value
}

func main() {
	ctx := context.Background()
	conn := must(pgx.Connect(ctx, ""))
	must(conn.Exec(ctx, "CREATE EXTENSION IF NOT EXISTS vector; CREATE TABLE items (id bigserial PRIMARY KEY, embedding vector(3))"))
	must(0, pgxvector.RegisterTypes(ctx, conn))
	must(conn.CopyFrom(ctx, pgx.Identifier{"items"}, []string{"embedding"}, pgx.CopyFromRows([][]any{{pgvector.NewVector([]float32{0.1, -2, 0})}})))
	for _, mode := range []pgx.QueryExecMode{pgx.QueryExecModeCacheStatement, pgx.QueryExecModeExec, pgx.QueryExecModeSimpleProtocol} {
		vector := pgvector.NewVector([]float32{float32(mode), 1.5, 3})
		must(conn.Exec(ctx, "INSERT INTO items (embedding) VALUES ($1)", mode, vector))
		rows := must(conn.Query(ctx, "SELECT embedding FROM items ORDER BY embedding <-> $1, id LIMIT 5", mode, vector))
		fmt.Println(must(pgx.CollectRows(rows, pgx.RowTo[pgvector.Vector])))
	}
}
