package clients

import (
	"errors"
	"math/rand/v2"
	"slices"
	"sync"
	"testing"
	"time"

	"github.com/anishathalye/porcupine"
	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgconn"

	"github.com/freshet-db/freshet/engine"
)

// balances is the model's state, and operation what a client did to it.
type balances [3]int

type operation struct {
	kind             string
	from, to, amount int
}

// summary is the one row of a view.
type summary struct{ Total, Highest, Positive int }

func (b balances) summary() (s summary) {
	for _, balance := range b {
		if s.Total += balance; balance > 0 {
			s.Positive++
		}
	}
	s.Highest = slices.Max(b[:])
	return s
}

// bank says what each operation returns. One that met a conflict returns nil, and must have had no effect.
var bank = porcupine.Model{
	Init: func() any { return balances{} },
	Step: func(state, input, output any) (bool, any) {
		b, op := state.(balances), input.(operation)
		switch {
		case output == nil:
			return true, b
		case op.kind == "read":
			return output == b.summary(), b
		case op.kind == "deposit":
			b[op.to] += op.amount
			return output == b[op.to], b
		case op.kind == "move":
			b[op.from], b[op.to] = b[op.from]-op.amount, b[op.to]+op.amount
			return true, b
		case op.kind == "what if":
			changed := b
			changed[op.to] = op.amount
			return output == changed.summary(), b
		}
		seen := b.summary()
		b[op.to] = seen.Highest - op.amount
		return output == seen, b
	},
}

func (op operation) perform(t *testing.T, conn *pgx.Conn) (output any, err error) {
	ctx := t.Context()
	read := func() (summary, error) {
		rows, _ := conn.Query(ctx, "TABLE summary")
		return pgx.CollectExactlyOneRow(rows, pgx.RowToStructByPos[summary])
	}
	exec := func(sql string, args ...any) error {
		_, err := conn.Exec(ctx, sql, args...)
		return err
	}
	const add, set = "UPDATE accounts SET balance = balance + $2 WHERE id = $1 RETURNING balance", "UPDATE accounts SET balance = $2 WHERE id = $1"
	switch op.kind {
	case "read":
		return read()
	case "deposit":
		var balance int
		err := conn.QueryRow(ctx, add, op.to, op.amount).Scan(&balance)
		return balance, err
	case "move":
		const add = "UPDATE accounts SET balance = balance + $2 WHERE id = $1"
		return true, errors.Join(exec("BEGIN"), exec(add, op.from, -op.amount), exec(add, op.to, op.amount), exec("COMMIT"))
	case "what if":
		err := errors.Join(exec("BEGIN"), exec(set, op.to, op.amount))
		seen, readErr := read()
		return seen, errors.Join(err, readErr, exec("ROLLBACK"))
	}
	err = exec("BEGIN")
	seen, readErr := read()
	err = errors.Join(err, readErr, exec(set, op.to, seen.Highest-op.amount), exec("COMMIT"))
	if failure, ok := errors.AsType[*pgconn.PgError](err); ok && failure.Code == "40001" {
		return nil, nil
	}
	return seen, err
}

func TestConcurrentWritesAndViewReadsAreLinearizable(t *testing.T) {
	const clients, each = 5, 300
	url, _ := serve(t, engine.Options{DataDir: t.TempDir(), Workers: 2})
	execute(t, url, `CREATE TABLE accounts (id int PRIMARY KEY, balance int); INSERT INTO accounts VALUES (0, 0), (1, 0), (2, 0);
		CREATE MATERIALIZED VIEW positive AS SELECT id FROM accounts WHERE balance > 0;
		CREATE MATERIALIZED VIEW summary AS SELECT sum(balance), max(balance), count(positive.id) FROM accounts LEFT JOIN positive USING (id)`)
	kinds, began := []string{"read", "read", "deposit", "move", "what if", "set from the view"}, time.Now()
	histories := make([][]porcupine.Operation, clients)
	var running sync.WaitGroup
	for client := range clients {
		conn, random := connect(t, url), rand.New(rand.NewPCG(uint64(client), 0))
		running.Go(func() {
			for range each {
				from := random.IntN(3)
				op := operation{kinds[random.IntN(len(kinds))], from, (from + 1 + random.IntN(2)) % 3, random.IntN(1000) - 400}
				call := time.Since(began)
				output, err := op.perform(t, conn)
				if err != nil {
					t.Errorf("%v: %v", op, err)
					return
				}
				histories[client] = append(histories[client], porcupine.Operation{ClientId: client, Input: op, Call: int64(call), Output: output, Return: int64(time.Since(began))})
			}
		})
	}
	running.Wait()
	history := slices.Concat(histories...)
	if result := porcupine.CheckOperationsTimeout(bank, history, patience); result != porcupine.Ok {
		t.Fatalf("the history of %d operations is %s", len(history), result)
	}
	// The check can fail: it does not take a read that gives what an early one did.
	reads := slices.DeleteFunc(slices.Clone(histories[0]), func(op porcupine.Operation) bool { return op.Input.(operation).kind != "read" })
	stale := reads[len(reads)-1]
	stale.Output = reads[0].Output
	if porcupine.CheckOperations(bank, append(history, stale)) {
		t.Error("a stale read passed")
	}
}
