// Command embedder follows a view of an embedded database through one change.
package main

import (
	"context"
	"fmt"
	"log"

	"github.com/freshet-db/freshet"
)

type total struct{ Sum int64 }

func must[T any](value T, err error) T {
	if err != nil {
		log.Fatal(err)
	}
	return value
}

func main() {
	ctx := context.Background()
	db := must(freshet.Open(ctx, freshet.Options{}))
	defer db.Close()
	must(db.Exec(ctx, "CREATE TABLE t (n int); INSERT INTO t VALUES (1); CREATE MATERIALIZED VIEW total AS SELECT sum(n) FROM t"))
	for epoch, err := range freshet.Subscribe[total](ctx, db, "total", freshet.SubscribeOptions{}) {
		for _, change := range must(epoch, err).Changes {
			fmt.Println(change.Diff, change.Row.Sum)
		}
		if epoch.Snapshot {
			must(db.Exec(ctx, "INSERT INTO t VALUES (2)"))
		} else if len(epoch.Changes) > 0 {
			return
		}
	}
}
