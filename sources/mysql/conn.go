package mysql

import (
	"cmp"
	"context"
	"crypto/tls"
	"errors"
	"net"
	"strings"
	"time"

	"github.com/go-mysql-org/go-mysql/client"
	wire "github.com/go-mysql-org/go-mysql/mysql"

	"github.com/freshet-db/freshet/sources"
	"github.com/freshet-db/freshet/sources/internal/cdc"
	"github.com/freshet-db/freshet/sql/sqlerr"
)

// conn is a connection whose errors have been through explain.
type conn struct {
	*client.Conn
	// socket may be closed at any time, to end what the connection is doing.
	socket  net.Conn
	timeout time.Duration
}

// sessionSettings undo whatever a server's defaults would do to values, and let a reader hold the server up for a day.
const sessionSettings = `SET NAMES utf8mb4, time_zone = '+00:00', sql_mode = 'NO_BACKSLASH_ESCAPES', autocommit = 1, transaction_isolation = 'REPEATABLE-READ',
	sql_select_limit = 18446744073709551615, sql_big_selects = 1, max_execution_time = 0, net_write_timeout = 86400, wait_timeout = 86400`

func dial(ctx context.Context, def sources.Definition) (*conn, error) {
	a, err := parseAddress(def.Address)
	if err != nil {
		return nil, err
	}
	a.password = cmp.Or(def.Options["password"], a.password)
	encryption, err := a.tlsConfig()
	if err != nil {
		return nil, err
	}
	c := &conn{timeout: cdc.Timeout(def)}
	// The library has no value for this error.
	if err = c.open(ctx, a, encryption); err != nil && a.sslMode == "PREFERRED" && strings.Contains(err.Error(), "does not support TLS") {
		err = c.open(ctx, a, nil)
	}
	if err != nil {
		return nil, err
	}
	if _, err := c.query(ctx, sessionSettings); err != nil {
		c.close()
		return nil, err
	}
	return c, nil
}

func (c *conn) open(ctx context.Context, a address, encryption *tls.Config) (err error) {
	if c.socket, err = (&net.Dialer{Timeout: min(c.timeout, 10*time.Second)}).DialContext(ctx, "tcp", a.hostPort); err != nil {
		return sources.Passing(sqlerr.New(sqlerr.ConnectionFailure, "could not connect to MySQL: %v", err).
			WithHint("Check that the server is running, and the host and port in the URL."))
	}
	dialed := func(context.Context, string, string) (net.Conn, error) { return c.socket, nil }
	err = c.within(ctx, c.timeout, func() (err error) {
		c.Conn, err = client.ConnectWithDialer(ctx, "tcp", a.hostPort, a.user, a.password, "", dialed, func(c *client.Conn) error {
			c.SetTLSConfig(encryption)
			return nil
		})
		return err
	})
	if err != nil {
		c.close()
	}
	return err
}

func (c *conn) close() { c.socket.Close() }

// within calls work, which uses the connection, for no longer than ctx lasts and any limit that is not 0.
func (c *conn) within(ctx context.Context, limit time.Duration, work func() error) error {
	defer context.AfterFunc(ctx, c.close)()
	var deadline time.Time
	if limit > 0 {
		deadline = time.Now().Add(limit)
	}
	return explain(cmp.Or(c.socket.SetDeadline(deadline), work()))
}

// query returns rows as text, with the empty string for NULL.
func (c *conn) query(ctx context.Context, sql string) (rows [][]string, _ error) {
	err := c.within(ctx, c.timeout, func() error {
		result, err := c.Execute(sql)
		if err != nil || !result.HasResultset() {
			return err
		}
		defer result.Close()
		for i := range result.RowNumber() {
			row := make([]string, result.ColumnNumber())
			for j := range row {
				text, err := result.GetString(i, j)
				if err != nil {
					return err
				}
				row[j] = strings.Clone(text)
			}
			rows = append(rows, row)
		}
		return nil
	})
	return rows, err
}

// value returns that of an expression.
func (c *conn) value(ctx context.Context, expression string) (string, error) {
	rows, err := c.query(ctx, "SELECT "+expression)
	if err != nil {
		return "", err
	}
	return rows[0][0], nil
}

func (c *conn) ping(ctx context.Context) error { return c.within(ctx, c.timeout, c.Ping) }

// codes has the SQLSTATEs of MySQL's errors. Those not listed are ObjectNotInPrerequisiteState.
var codes = map[uint16]sqlerr.Code{
	wire.ER_ACCESS_DENIED_ERROR: sqlerr.InvalidPassword, wire.ER_NO_SUCH_TABLE: sqlerr.UndefinedTable, wire.ER_BAD_DB_ERROR: sqlerr.UndefinedTable,
	wire.ER_DBACCESS_DENIED_ERROR: sqlerr.InsufficientPrivilege, wire.ER_TABLEACCESS_DENIED_ERROR: sqlerr.InsufficientPrivilege,
	wire.ER_COLUMNACCESS_DENIED_ERROR: sqlerr.InsufficientPrivilege, wire.ER_SPECIFIC_ACCESS_DENIED_ERROR: sqlerr.InsufficientPrivilege,
	wire.ER_LOCK_WAIT_TIMEOUT: sqlerr.LockNotAvailable, wire.ER_LOCK_DEADLOCK: sqlerr.LockNotAvailable, wire.ER_TABLE_DEF_CHANGED: sqlerr.LockNotAvailable,
	wire.ER_CON_COUNT_ERROR: sqlerr.ConnectionFailure, wire.ER_TOO_MANY_USER_CONNECTIONS: sqlerr.ConnectionFailure, wire.ER_USER_LIMIT_REACHED: sqlerr.ConnectionFailure,
	wire.ER_SERVER_SHUTDOWN: sqlerr.ConnectionFailure, wire.ER_QUERY_INTERRUPTED: sqlerr.ConnectionFailure, offlineMode: sqlerr.ConnectionFailure, idleTimeout: sqlerr.ConnectionFailure,
	// The next connection finds out whether the log still has what is needed.
	wire.ER_MASTER_FATAL_ERROR_READING_BINLOG: sqlerr.ConnectionFailure,
}

// The library has no names for these errors.
const (
	offlineMode = 3032
	idleTimeout = 4031
)

// explain gives an error of the library a SQLSTATE, and marks it if it may pass.
func explain(err error) error {
	if err == nil {
		return nil
	}
	explained := sqlerr.New(sqlerr.ConnectionFailure, "the connection to MySQL failed: %v", err)
	if sent, ok := errors.AsType[*wire.MyError](err); ok {
		explained = sqlerr.New(cmp.Or(codes[sent.Code], sqlerr.ObjectNotInPrerequisiteState), "MySQL says: %s", sent.Message)
		if strings.HasPrefix(sent.State, "08") {
			explained.Code = sqlerr.ConnectionFailure
		}
	} else if refusal, ok := errors.AsType[*tls.CertificateVerificationError](err); ok {
		explained = sqlerr.New(sqlerr.InvalidAuthorization, "MySQL's certificate is not trusted: %v", refusal.Err).
			WithHint("Name the certificate of its authority with ssl-ca in the URL.")
	}
	if passes(explained) {
		return sources.Passing(explained)
	}
	return explained
}

func passes(err error) bool {
	code := sqlerr.From(err).Code
	return code == sqlerr.ConnectionFailure || code == sqlerr.LockNotAvailable
}
