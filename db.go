package freshet

import (
	"cmp"
	"context"
	"errors"
	"log/slog"
	"maps"
	"regexp"
	"slices"
	"time"

	"github.com/freshet-db/freshet/engine"
	"github.com/freshet-db/freshet/sinks"
	"github.com/freshet-db/freshet/sources"
	"github.com/freshet-db/freshet/sql/sqlerr"
)

// Options configure a database. The zero value is one in memory.
type Options struct {
	// Dir is the data directory, which is created if need be. Without one, nothing is kept.
	Dir string
	// Workers is how many goroutines share a large change: by default, one for each core.
	Workers int
	// Memory is the bytes that the database keeps to, by moving state to disk: by default, half
	// of the machine's. It cannot tell the program's heap from its own, so count that in.
	Memory int64
	// Logger takes notices, warnings and what goes wrong outside any call. By default they are dropped.
	Logger *slog.Logger
	// Now replaces the clock. It is called from many goroutines.
	Now func() time.Time

	// Functions, Sources and Sinks belong to this database alone. Their keys are
	// the names by which SQL knows them: in lower case, and not built in. A data
	// directory opens only with all those that its views, indexes, sources and sinks use.
	Functions map[string]Function
	Sources   map[string]Source
	Sinks     map[string]Sink

	_ struct{}
}

// DB is an open database. It is safe for concurrent use. Each call has a session
// of its own, as the superuser, so a SET lasts only for its call or transaction.
type DB struct {
	engine *engine.Engine
	logger *slog.Logger
}

// Open opens a database, recovers what its directory holds, and starts its sources and sinks.
func Open(ctx context.Context, options Options) (*DB, error) {
	return open(ctx, options, engine.Testing{})
}

func open(ctx context.Context, options Options, testing engine.Testing) (*DB, error) {
	supplied, err := options.supplied()
	if err = cmp.Or(err, ctx.Err()); err != nil {
		return nil, publicError(ctx, err)
	}
	if options.Now != nil {
		testing.Now = func() int64 { return options.Now().UnixMicro() }
	}
	db := &DB{logger: cmp.Or(options.Logger, slog.New(slog.DiscardHandler))}
	db.engine, err = engine.Open(engine.Options{DataDir: options.Dir, Workers: options.Workers, Memory: options.Memory, Logger: db.logger, Supplied: supplied, Testing: testing})
	if err != nil {
		failure := *sqlerr.From(err)
		failure.Message, failure.Position = err.Error(), 0
		if failure.Code == sqlerr.UndefinedFunction || failure.Code == sqlerr.FeatureNotSupported {
			failure.Hint = "Give Options every function, source and sink that the database's definitions use. No data has been changed."
		}
		return nil, publicError(ctx, &failure)
	}
	if err := ctx.Err(); err != nil {
		return nil, errors.Join(publicError(ctx, err), db.Close())
	}
	return db, nil
}

var plainName = regexp.MustCompile(`^[a-z][a-z0-9_]{0,62}$`)

func (o Options) supplied() (engine.Supplied, error) {
	s := engine.Supplied{Sources: map[string]sources.Connector{}, Sinks: map[string]sinks.Connector{}}
	var err error
	check := func(what, name string, made bool) {
		if !plainName.MatchString(name) {
			err = sqlerr.New(sqlerr.InvalidName, "%q cannot name a %s", name, what).WithHint("Use lower-case letters, digits and underscores, starting with a letter.")
		} else if !made {
			err = sqlerr.New(sqlerr.InvalidParameterValue, "the %s %s is nil", what, name)
		}
	}
	for name, source := range o.Sources {
		check("source", name, source.connector != nil)
		s.Sources[name] = source.connector
	}
	for name, sink := range o.Sinks {
		check("sink", name, sink.connector != nil)
		s.Sinks[name] = sink.connector
	}
	for _, name := range slices.Sorted(maps.Keys(o.Functions)) {
		check("function", name, o.Functions[name].Func != nil)
		f, invalid := o.Functions[name].compile(name)
		s.Functions, err = append(s.Functions, f), cmp.Or(err, invalid)
	}
	return s, err
}

// Close ends statements, subscriptions, sources and sinks, waits for them, and
// releases the data directory. A function, source or sink must not call it.
func (db *DB) Close() error { return publicError(context.Background(), db.engine.Close()) }

// Exec runs SQL and discards its rows. When it returns, its writes are durable and in
// every view. Without args, sql may be several statements, which commit together as
// they do in one query to PostgreSQL. A transaction that sql leaves open is
// rolled back, with an error: see [DB.Begin].
func (db *DB) Exec(ctx context.Context, sql string, args ...any) (Result, error) {
	return execute(ctx, db, sql, args)
}

func (db *DB) withSession(ctx context.Context, use func(session) error) error {
	s, err := db.engine.NewSession(nil)
	if err != nil {
		return publicError(ctx, err)
	}
	defer s.Close()
	if err = use(session{Session: s, db: db}); err == nil && s.TransactionStatus() != 'I' {
		err = sqlerr.New(sqlerr.ActiveSQLTransaction, "the call left a transaction open, which has been rolled back").WithHint("Use DB.Begin or DB.Transact.")
	}
	return publicError(ctx, err)
}
