package freshet

import (
	"context"
	"errors"
	"math/rand/v2"
	"sync"
	"time"

	"github.com/freshet-db/freshet/sql/sqlerr"
)

// Tx is a serializable transaction. It reads one snapshot plus its own writes,
// in tables and in views. After any error it can only be rolled back, wholly or
// to a savepoint. Calls from several goroutines take turns.
type Tx struct {
	mutex   sync.Mutex
	session session
	done    bool
}

// Begin starts a transaction, which must be ended by Commit or Rollback.
// The context is for this call alone.
func (db *DB) Begin(ctx context.Context) (*Tx, error) {
	s, err := db.engine.NewSession(nil)
	if err != nil {
		return nil, publicError(ctx, err)
	}
	tx := &Tx{session: session{Session: s, db: db, inTx: true}}
	if _, err := tx.Exec(ctx, "BEGIN"); err != nil {
		tx.Rollback()
		return nil, err
	}
	return tx, nil
}

// Transact runs work in a transaction, and commits unless work fails or panics.
// After a conflict (SQLSTATE 40001) it runs work again, until ctx ends, so work
// should have no effects outside the transaction.
func (db *DB) Transact(ctx context.Context, work func(*Tx) error) error {
	const firstPause, lastPause = 200 * time.Microsecond, 100 * time.Millisecond
	for pause := firstPause; ; pause = min(2*pause, lastPause) {
		err := db.attempt(ctx, work)
		if failure, ok := errors.AsType[*Error](err); !ok || failure.Code != string(sqlerr.SerializationFailure) {
			return err
		}
		select {
		case <-ctx.Done():
			return publicError(ctx, ctx.Err())
		case <-time.After(rand.N(pause)):
		}
	}
}

func (db *DB) attempt(ctx context.Context, work func(*Tx) error) error {
	tx, err := db.Begin(ctx)
	if err != nil {
		return err
	}
	defer tx.Rollback()
	if err := work(tx); err != nil {
		return err
	}
	return tx.Commit(ctx)
}

// Exec is [DB.Exec] within the transaction.
func (tx *Tx) Exec(ctx context.Context, sql string, args ...any) (Result, error) {
	return execute(ctx, tx, sql, args)
}

// Commit makes the transaction's writes one epoch. The transaction ends even if that fails.
func (tx *Tx) Commit(ctx context.Context) error {
	return tx.withSession(ctx, func(s session) error {
		defer tx.end()
		if s.TransactionStatus() == 'E' {
			return sqlerr.New(sqlerr.InFailedSQLTransaction, "the transaction was rolled back, because one of its statements had failed")
		}
		s.inTx = false
		p, _, err := s.prepare(ctx, "COMMIT", nil)
		if err == nil {
			_, err = s.run(ctx, p, nil, nil)
		}
		return err
	})
}

// Rollback drops the transaction's writes. It does nothing once the transaction has ended, so it can be deferred.
func (tx *Tx) Rollback() {
	tx.mutex.Lock()
	defer tx.mutex.Unlock()
	tx.end()
}

func (tx *Tx) end() {
	if !tx.done {
		tx.done = true
		tx.session.Close()
	}
}

func (tx *Tx) withSession(ctx context.Context, use func(session) error) error {
	tx.mutex.Lock()
	defer tx.mutex.Unlock()
	if tx.done {
		return ErrTxDone
	}
	err := use(tx.session)
	if err != nil {
		tx.session.Fail()
	}
	return publicError(ctx, err)
}
