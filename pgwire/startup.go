package pgwire

import (
	"cmp"
	"strings"
	"time"

	"github.com/jackc/pgx/v5/pgproto3"

	"github.com/freshet-db/freshet/sql/sqlerr"
)

const (
	// onlyName is the name of the one user and the one database.
	onlyName       = "freshet"
	startUpTimeout = time.Minute
)

// startUp reads the first messages, and leaves the connection ready for queries.
func (c *connection) startUp() error {
	timeout := time.AfterFunc(startUpTimeout, func() { _ = c.socket.Close() })
	defer timeout.Stop()
	for {
		message, err := c.backend.ReceiveStartupMessage()
		if err != nil {
			return sqlerr.New(sqlerr.ProtocolViolation, "invalid startup packet: %v", err)
		}
		switch message := message.(type) {
		case *pgproto3.CancelRequest:
			c.server.cancel(message.ProcessID, message.SecretKey)
			return errDisconnected
		case *pgproto3.StartupMessage:
			return c.logIn(message)
		default:
			// Encryption is declined, and the client may go on without.
			c.out = append(c.out, 'N')
			if err := c.flush(); err != nil {
				return err
			}
		}
	}
}

func (c *connection) logIn(message *pgproto3.StartupMessage) error {
	user := message.Parameters["user"]
	if user != onlyName {
		return sqlerr.New(sqlerr.InvalidAuthorization, "role %q does not exist", user).WithHint("Connect as %s: psql -U %[1]s.", onlyName)
	}
	if database := cmp.Or(message.Parameters["database"], user); database != onlyName {
		return sqlerr.New(sqlerr.InvalidCatalogName, "database %q does not exist", database).WithHint("The database is called %s.", onlyName)
	}
	settings, err := parseOptions(message.Parameters["options"])
	if err != nil {
		return err
	}
	var extensions []string
	for name, value := range message.Parameters {
		if strings.HasPrefix(name, "_pq_.") {
			extensions = append(extensions, name)
		} else if name != "user" && name != "database" && name != "options" {
			settings[name] = value
		}
	}
	if c.session, err = c.server.engine.NewSession(settings); err != nil {
		return sqlerr.From(err)
	}
	if message.ProtocolVersion != pgproto3.ProtocolVersion30 || len(extensions) > 0 {
		c.send(&pgproto3.NegotiateProtocolVersion{NewestMinorProtocol: pgproto3.ProtocolVersion30, UnrecognizedOptions: extensions})
	}
	c.send(&pgproto3.AuthenticationOk{})
	c.send(&pgproto3.BackendKeyData{ProcessID: c.id, SecretKey: c.secret[:]})
	c.ready()
	return c.broken
}

// parseOptions reads settings given as -c name=value or --name=value, in which
// a backslash escapes a space.
func parseOptions(options string) (map[string]string, error) {
	const escapedSpace = "\x00"
	settings := map[string]string{}
	for word := range strings.FieldsSeq(strings.NewReplacer(`\\`, `\`, `\ `, escapedSpace).Replace(options)) {
		if word == "-c" {
			continue
		}
		name, value, ok := strings.Cut(strings.TrimPrefix(strings.TrimPrefix(word, "-c"), "--"), "=")
		if !ok {
			return nil, sqlerr.New(sqlerr.SyntaxError, "invalid connection option %q", word).WithHint("Write it as -c name=value.")
		}
		settings[strings.ReplaceAll(name, "-", "_")] = strings.ReplaceAll(value, escapedSpace, " ")
	}
	return settings, nil
}
