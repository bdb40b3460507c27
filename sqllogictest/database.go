package sqllogictest

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/jackc/pgx/v5/pgconn"

	"github.com/freshet-db/freshet/sql/sqlerr"
)

// database is the place where one script runs.
type database struct {
	connection
	dialect   *dialect
	inventory inventory
	// scratch is a name that nobody else uses, for the runner's view and database.
	scratch string
	// cleanUps run in reverse order.
	cleanUps []func(context.Context) error
}

func openDatabase(ctx context.Context, script *Script, options Options) (*database, error) {
	db := &database{scratch: "sqllogictest_" + strings.ToLower(rand.Text()[:12])}
	if err := db.open(ctx, script, options); err != nil {
		return nil, errors.Join(err, db.close(context.WithoutCancel(ctx)))
	}
	return db, nil
}

func (db *database) open(ctx context.Context, script *Script, options Options) error {
	url := options.URL
	if url == "" {
		options.embedded.BaseDir = filepath.Dir(script.Path)
		address, stop, err := startEmbedded(options.embedded)
		if err != nil {
			return err
		}
		url, db.cleanUps = address, append(db.cleanUps, func(context.Context) error { return stop() })
	}
	config, err := pgconn.ParseConfig(url)
	if err != nil {
		return err
	}
	if db.connection, err = connect(ctx, config, options); err != nil {
		return err
	}
	version, err := db.exec(ctx, "SELECT version()")
	if err != nil {
		return err
	}
	if db.dialect = postgres; len(version.Rows) == 1 && mentions(string(version.Rows[0][0]), "freshet") {
		db.dialect = freshet
	}
	db.inventory = inventory{listings: db.dialect.listings, created: map[object]string{}}
	switch {
	case db.dialect == postgres:
		return db.moveToScratch(ctx, config)
	case options.URL != "":
		return db.share(ctx, config, script)
	}
	return nil
}

// moveToScratch gives the script a PostgreSQL database of its own, which sorts
// and tells the time as Freshet does.
func (db *database) moveToScratch(ctx context.Context, config *pgconn.Config) error {
	// Were this cancelled, nobody would know whether there is a database to drop.
	_, err := db.exec(context.WithoutCancel(ctx), "CREATE DATABASE "+db.scratch+" TEMPLATE template0 ENCODING 'UTF8' LC_COLLATE 'C' LC_CTYPE 'C'")
	if err != nil {
		return fmt.Errorf("cannot create a database for the script, which takes a user with CREATEDB: %w", err)
	}
	db.cleanUpWith(config, func(ctx context.Context, conn connection) error {
		_, err := conn.exec(ctx, "DROP DATABASE "+db.scratch+" WITH (FORCE)")
		return err
	})
	if err := db.Close(ctx); err != nil {
		return err
	}
	own := config.Copy()
	own.Database, own.RuntimeParams["timezone"] = db.scratch, "UTC"
	db.connection, err = connect(ctx, own, db.options)
	return err
}

// share prepares to run beside whatever a Freshet server holds, since it has one
// database with one schema for users.
func (db *database) share(ctx context.Context, config *pgconn.Config, script *Script) error {
	if err := db.inventory.refresh(ctx, db.connection); err != nil {
		return err
	}
	db.cleanUpWith(config, func(ctx context.Context, conn connection) error {
		if err := db.inventory.refresh(ctx, conn); err != nil {
			return err
		}
		db.inventory.created[object{db.dialect.view, db.scratch}] = ""
		return db.inventory.dropCreated(ctx, conn)
	})
	return db.inventory.checkApart(script)
}

// cleanUpWith adds a clean-up that has a new connection, since the script may
// leave its own broken or in a transaction.
func (db *database) cleanUpWith(config *pgconn.Config, cleanUp func(context.Context, connection) error) {
	options := db.options
	db.cleanUps = append(db.cleanUps, func(ctx context.Context) error {
		conn, err := connect(ctx, config, options)
		if err != nil {
			return err
		}
		return errors.Join(cleanUp(ctx, conn), conn.Close(ctx))
	})
}

func (db *database) close(ctx context.Context) (err error) {
	if db.PgConn != nil {
		_ = db.Close(ctx) // A broken connection has been reported already.
	}
	for _, cleanUp := range slices.Backward(db.cleanUps) {
		err = errors.Join(err, cleanUp(ctx))
	}
	return err
}

// ask runs a record's SQL as written.
func (db *database) ask(ctx context.Context, sql string) (answer, error) {
	db.inventory.note(sql)
	if db.dialect == postgres {
		sql = withPlainViews(sql)
	}
	got, err := newAnswer(db.exec(ctx, sql))
	if db.dialect == postgres && got.failed() && got.err.Code == string(sqlerr.WrongObjectType) && db.indexesStandIn(sql) {
		got = answer{result: &pgconn.Result{}}
	}
	if err == nil && db.inventory.unlisted != "" && !db.inTransaction() {
		err = db.inventory.refresh(ctx, db.connection)
	}
	return got, err
}

var indexedRelation = regexp.MustCompile(`(?is)^\s*CREATE\s+INDEX\b.*?\bON\s+(\w+)[^;]*;?\s*$`)

// indexesStandIn reports whether sql makes an index on a plain view that stands in
// for a materialized one. PostgreSQL cannot, and no answer depends on it.
func (db *database) indexesStandIn(sql string) bool {
	match := indexedRelation.FindStringSubmatch(sql)
	if match == nil {
		return false
	}
	definition := db.inventory.created[object{postgres.view, strings.ToLower(match[1])}]
	return withPlainViews(definition) != definition
}
