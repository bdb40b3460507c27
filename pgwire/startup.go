package pgwire

import (
	"bufio"
	"crypto/tls"
	"errors"
	"io"
	"net"
	"strings"
	"time"

	"github.com/jackc/pgx/v5/pgproto3"

	"github.com/freshet-db/freshet/engine"
	"github.com/freshet-db/freshet/sql/sqlerr"
)

// maxLoginMessage is the limit that the library has for the first message.
const maxLoginMessage = 10_000

// interrupt ends a socket's reads now, and its writes once there has been time to say why.
func interrupt(socket net.Conn) {
	_ = socket.SetReadDeadline(time.Now())
	time.AfterFunc(farewell, func() { _ = socket.Close() })
}

// startUp reads the first messages, and leaves the connection ready for queries.
func (c *connection) startUp() error {
	socket, limit := c.socket, c.server.Policy.LoginTimeout
	timeout := time.AfterFunc(limit, func() { interrupt(socket) })
	err := c.negotiate()
	if !timeout.Stop() {
		err = sqlerr.New(sqlerr.QueryCanceled, "canceling authentication due to timeout").WithHint("A client has %s to log in.", limit)
	}
	if err != nil {
		return err
	}
	c.backend.SetMaxBodyLen(maxMessageSize)
	c.ready()
	return c.broken
}

func (c *connection) negotiate() error {
	const maxRequests = 3 // One for GSSAPI, one for TLS, and the startup message.
	for range maxRequests {
		message, err := c.backend.ReceiveStartupMessage()
		if err != nil {
			return startUpError(err)
		}
		switch message := message.(type) {
		case *pgproto3.CancelRequest:
			c.server.cancel(message.ProcessID, message.SecretKey)
			return errDisconnected
		case *pgproto3.StartupMessage:
			return c.logIn(message)
		default:
			_, wantsTLS := message.(*pgproto3.SSLRequest)
			if err := c.encrypt(wantsTLS); err != nil {
				return err
			}
		}
	}
	return sqlerr.New(sqlerr.ProtocolViolation, "too many requests for encryption")
}

func startUpError(err error) error {
	switch {
	case errors.As(err, new(*pgproto3.ExceededMaxBodyLenErr)):
		return sqlerr.New(sqlerr.ProtocolViolation, "a message before login is larger than %d bytes", maxLoginMessage)
	case errors.Is(err, io.EOF), errors.Is(err, io.ErrUnexpectedEOF), errors.As(err, new(net.Error)):
		return errDisconnected
	}
	return sqlerr.New(sqlerr.ProtocolViolation, "invalid startup packet: %v", err)
}

// encrypt answers a request for encryption. If it is declined, the client may go on without.
func (c *connection) encrypt(wantsTLS bool) error {
	certificate := c.server.Policy.Certificate
	if !wantsTLS || certificate == nil || c.encrypted() {
		c.out = append(c.out, 'N')
		return c.flush()
	}
	c.out = append(c.out, 'S')
	if err := c.flush(); err != nil {
		return err
	}
	socket := tls.Server(c.socket, &tls.Config{Certificates: []tls.Certificate{*certificate}, MinVersion: tls.VersionTLS12, SessionTicketsDisabled: true})
	// New buffers, so that nothing that came in the clear is taken for encrypted.
	c.socket, c.reader = socket, bufio.NewReader(socket)
	c.backend = pgproto3.NewBackend(c.reader, io.Discard)
	if err := socket.Handshake(); err != nil {
		c.server.logger.Info("TLS handshake failed", "client", socket.RemoteAddr(), "error", err)
		return errDisconnected
	}
	return nil
}

func (c *connection) encrypted() bool {
	_, encrypted := c.socket.(*tls.Conn)
	return encrypted
}

func isLoopback(address net.Addr) bool {
	tcp, ok := address.(*net.TCPAddr)
	return ok && tcp.IP.IsLoopback()
}

func (c *connection) logIn(message *pgproto3.StartupMessage) error {
	user := message.Parameters["user"]
	if user == "" {
		return sqlerr.New(sqlerr.InvalidAuthorization, "no user name specified in startup packet")
	}
	if c.server.Policy.RequireTLS && !c.encrypted() {
		return sqlerr.New(sqlerr.InvalidAuthorization, "the server requires TLS").WithHint("Connect with sslmode=require, or better verify-full.")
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
	if message.ProtocolVersion != pgproto3.ProtocolVersion30 || len(extensions) > 0 {
		c.send(&pgproto3.NegotiateProtocolVersion{NewestMinorProtocol: pgproto3.ProtocolVersion30, UnrecognizedOptions: extensions})
	}
	c.backend.SetMaxBodyLen(maxLoginMessage)
	login := c.server.engine.BeginLogin(user, isLoopback(c.socket.RemoteAddr()))
	if login.Keys != nil {
		if err := c.authenticate(login); err != nil {
			// psql hangs up when it is asked for a password, in order to ask its user.
			if !errors.Is(err, errDisconnected) {
				c.server.logger.Warn("login failed", "user", user, "client", c.socket.RemoteAddr())
			}
			return err
		}
	}
	if c.session, err = login.Start(message.Parameters["database"], settings); err != nil {
		return sqlerr.From(err)
	}
	if err := c.server.admit(c); err != nil {
		return err
	}
	c.send(&pgproto3.AuthenticationOk{})
	c.session.SetProcessID(c.id)
	c.session.OnTerminate(func() { c.end(engine.ErrTerminated) })
	c.send(&pgproto3.BackendKeyData{ProcessID: c.id, SecretKey: c.secret[:]})
	return nil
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
