// Command subscribers prints a relation's rows and then its changes, each exactly
// once, however often its connection is lost.
package main

import (
	"context"
	"errors"
	"fmt"
	"log"
	"os"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgconn"
)

func main() {
	if len(os.Args) != 3 {
		log.Fatal("usage: subscribers URL RELATION")
	}
	// A program that keeps its own state would store this with it.
	var after int64
	for ; ; time.Sleep(500 * time.Millisecond) {
		err := follow(context.Background(), os.Args[1], os.Args[2], &after)
		const shuttingDown = "57P01"
		if refusal, ok := errors.AsType[*pgconn.PgError](err); ok && refusal.Code != shuttingDown {
			log.Fatal(err)
		}
		log.Print("reconnecting: ", err)
	}
}

// follow applies changes until it fails, and keeps after at the time up to which it has.
func follow(ctx context.Context, url, relation string, after *int64) error {
	conn, err := pgx.Connect(ctx, url)
	if err != nil {
		return err
	}
	defer conn.Close(ctx)
	sql := "SUBSCRIBE " + pgx.Identifier{relation}.Sanitize() + " WITH (progress = true)"
	if *after != 0 {
		sql += fmt.Sprint(" AFTER ", *after)
	}
	rows, _ := conn.Query(ctx, sql) // Its error comes again from rows.Err.
	var pending [][]any
	for rows.Next() {
		row, err := rows.Values() // _time, _progress, _diff, and the relation's columns
		if err != nil {
			return err
		}
		if !row[1].(bool) {
			pending = append(pending, row[2:])
			continue
		}
		// Only a progress row says that the changes so far are whole.
		for _, change := range pending {
			fmt.Println(change...)
		}
		pending, *after = nil, row[0].(int64)
	}
	return rows.Err()
}
