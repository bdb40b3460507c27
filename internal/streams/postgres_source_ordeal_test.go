package streams

import (
	"context"
	"strings"
	"testing"

	"github.com/jackc/pgx/v5/pgconn"

	. "github.com/freshet-db/freshet/internal/testbinary"
)

func postgresTrader(url string) func(context.Context, func() string) {
	return func(ctx context.Context, next func() string) {
		conn, err := pgconn.Connect(ctx, url)
		if err != nil {
			return
		}
		defer conn.Close(ctx)
		for err == nil && ctx.Err() == nil {
			err = conn.Exec(context.WithoutCancel(ctx), next()).Close()
		}
	}
}

func TestPostgresSourceOrdeal(t *testing.T) {
	t.Parallel()
	server := logicalPostgres(t)
	proxy, url := proxied(t, server.URL)
	b := openBank(newReplica(t, Database(server.URL).Connect(t), fromPostgres(url)), "ALTER TABLE transfers REPLICA IDENTITY FULL")
	stop := b.trade(postgresTrader(server.URL))
	b.reshuffle()
	restarts := 0
	b.Run(bankProgress, proxy.Cut, func() {
		// An immediate shutdown is a crash, after which the slot is where it last was on disk.
		restarts++
		Check(t, server.Halt([]string{"QUIT", "INT"}[restarts%2]))
		Check(t, server.Resume())
	})
	stop()
	b.origin = Database(server.URL).Connect(t)
	b.audit()

	// A source that holds the slot back must not keep the server from stopping.
	b.Query("ALTER SOURCE savings PAUSE")
	b.after("checking", bankQueries[0], "UPDATE checking SET balance = 0")
	Check(t, server.Halt("INT"))
	b.awaitStatus("checking", "stalled", "PostgreSQL")

	// Another server answers at the same address.
	other := logicalPostgres(t)
	b.origin = Database(other.URL).Connect(t)
	b.origin.Query("CREATE TABLE checking (id int PRIMARY KEY, balance bigint); INSERT INTO checking VALUES (1, 1)")
	proxy.Redirect(strings.Split(strings.Split(other.URL, "@")[1], "/")[0])
	b.awaitStatus("checking", "failed", "replaced, restored or promoted")
	b.awaitStatus("transfers", "failed", "replaced, restored or promoted")
	b.Query("ALTER SOURCE checking RESYNC")
	b.after("checking", bankQueries[0], "INSERT INTO checking VALUES (2, 2)")
}
