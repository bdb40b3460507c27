package pgwire

import (
	"context"
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/tls"
	"crypto/x509"
	"encoding/pem"
	"errors"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync/atomic"
	"syscall"
	"testing"
	"time"

	"github.com/jackc/pgx/v5/pgconn"
	"github.com/jackc/pgx/v5/pgproto3"

	"github.com/freshet-db/freshet/engine"
	"github.com/freshet-db/freshet/internal/testserver"
)

// guarded is a server on loopback that can be told that its next clients are elsewhere.
type guarded struct {
	net.Listener
	t      *testing.T
	remote atomic.Bool
	admin  *pgconn.PgConn
}

type remoteConn struct{ net.Conn }

// RemoteAddr is an address reserved for documentation, which is never dialled.
func (remoteConn) RemoteAddr() net.Addr { return &net.TCPAddr{IP: net.IPv4(192, 0, 2, 1)} }

func (g *guarded) Accept() (net.Conn, error) {
	socket, err := g.Listener.Accept()
	if err == nil && g.remote.Load() {
		socket = remoteConn{socket}
	}
	return socket, err
}

func serveGuarded(t *testing.T, adjust func(*Policy)) *guarded {
	e, err := engine.Open(engine.Options{Workers: 1})
	must(t, err)
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	must(t, err)
	g, s, served := &guarded{Listener: listener, t: t}, NewServer(e, nil), make(chan error)
	if adjust != nil {
		adjust(&s.Policy)
	}
	go func() { served <- s.Serve(g) }()
	t.Cleanup(func() { must(t, errors.Join(s.Close(), <-served, e.Close())) })
	return g
}

func (g *guarded) url(user string) string {
	return "postgres://" + user + "@" + g.Addr().String() + "/freshet"
}

func (g *guarded) run(sql string) {
	g.t.Helper()
	if g.admin == nil {
		g.admin = connect(g.t, g.url("freshet")).PgConn()
	}
	must(g.t, g.admin.Exec(g.t.Context(), sql).Close())
}

// logIn returns the error of a login, as user or user:password.
func (g *guarded) logIn(user string) error {
	conn, err := pgconn.Connect(g.t.Context(), g.url(user)+"?sslmode=disable")
	if err != nil {
		return err
	}
	return conn.Close(g.t.Context())
}

// dial returns a connection on which nothing has been said.
func (g *guarded) dial() (net.Conn, *pgproto3.Frontend) {
	socket, err := net.Dial("tcp", g.Addr().String())
	must(g.t, err)
	g.t.Cleanup(func() { _ = socket.Close() })
	must(g.t, socket.SetDeadline(time.Now().Add(time.Minute)))
	return socket, pgproto3.NewFrontend(socket, socket)
}

func reply(t *testing.T, client *pgproto3.Frontend, to pgproto3.FrontendMessage) pgproto3.BackendMessage {
	t.Helper()
	if to != nil {
		client.Send(to)
		must(t, client.Flush())
	}
	message, err := client.Receive()
	must(t, err)
	return message
}

func startUpAs(user string) *pgproto3.StartupMessage {
	return &pgproto3.StartupMessage{ProtocolVersion: pgproto3.ProtocolVersion30, Parameters: map[string]string{"user": user, "database": "freshet"}}
}

func TestPasswordsAreNeededOnceTheyAreSet(t *testing.T) {
	g := serveGuarded(t, nil)
	g.run("CREATE USER open; CREATE ROLE grouped")
	must(t, g.logIn("open"))
	_ = requireCode(t, g.logIn("grouped"), "28000")
	g.run("CREATE USER ann PASSWORD 'pä\u00adss'; CREATE USER late PASSWORD 'x' VALID UNTIL '2001-01-01'; CREATE ROLE mute PASSWORD 'x'")
	must(t, g.logIn("ann:p%C3%A4ss"))
	must(t, g.logIn("open"))
	_ = requireCode(t, g.logIn("mute:x"), "28000")
	g.run("ALTER ROLE freshet PASSWORD 'top'")
	must(t, g.logIn("freshet:top"))
	for _, user := range []string{"freshet", "ann", "late", "open", "mute", "nobody"} {
		password := map[string]string{"late": "x"}[user]
		failure := requireCode(t, g.logIn(user+":"+password), "28P01")
		if want := `password authentication failed for user "` + user + `"`; failure.Message != want || failure.Detail+failure.Hint != "" {
			t.Errorf("got %+v, want only %s", failure, want)
		}
	}
	g.run("REVOKE CONNECT ON DATABASE freshet FROM PUBLIC")
	_ = requireCode(t, g.logIn("ann:p%C3%A4ss"), "42501")
}

func TestAnUnknownUserGetsASteadyChallengeLikeAnyOther(t *testing.T) {
	g := serveGuarded(t, nil)
	g.run("CREATE USER ann PASSWORD 'x'")
	salt := func(user string) string {
		_, client := g.dial()
		reply(t, client, startUpAs(user))
		challenge := reply(t, client, &pgproto3.SASLInitialResponse{AuthMechanism: plainMechanism, Data: []byte("n,,n=,r=nonce")})
		_, factors, _ := strings.Cut(string(challenge.(*pgproto3.AuthenticationSASLContinue).Data), ",s=")
		return factors
	}
	known, first, again, other := salt("ann"), salt("nobody"), salt("nobody"), salt("noone")
	if first != again || first == other || len(first) != len(known) || !strings.HasSuffix(first, ",i=4096") {
		t.Errorf("a user got %s, an unknown one %s and %s, and another %s", known, first, again, other)
	}
}

func TestARoleWithoutAPasswordNeverLogsInFromBeyondLoopback(t *testing.T) {
	g := serveGuarded(t, nil)
	g.run("SELECT")
	g.remote.Store(true)
	_ = requireCode(t, g.logIn("freshet"), "28P01")
	g.run("ALTER ROLE freshet PASSWORD 'top'")
	must(t, g.logIn("freshet:top"))
	g.run("ALTER ROLE freshet PASSWORD NULL")
	_ = requireCode(t, g.logIn("freshet:top"), "28P01")
	_ = requireCode(t, g.logIn("freshet"), "28P01")
	g.remote.Store(false)
	must(t, g.logIn("freshet"))
}

func TestASessionStartsWithItsRolesSettingsAndCannotLeaveItsRole(t *testing.T) {
	g := serveGuarded(t, nil)
	g.run("CREATE USER ann; ALTER ROLE ann SET TimeZone = 'Asia/Tokyo'; ALTER ROLE ann SET application_name = 'role'")
	conn := connect(t, g.url("ann")+"?application_name=client")
	for name, want := range map[string]string{"TimeZone": "Asia/Tokyo", "application_name": "client", "is_superuser": "off", "session_authorization": "ann"} {
		if got := conn.PgConn().ParameterStatus(name); got != want {
			t.Errorf("%s is %q, want %q", name, got, want)
		}
	}
	for _, name := range []string{"role", "session_authorization"} {
		_, err := conn.Exec(t.Context(), "SET "+name+" = freshet")
		_ = requireCode(t, err, "42501")
		_, err = pgconn.Connect(t.Context(), g.url("ann")+"?"+name+"=freshet")
		_ = requireCode(t, err, "42501")
	}
}

// selfSigned returns a certificate for 127.0.0.1, and a file that holds it.
func selfSigned(t *testing.T) (*tls.Certificate, string) {
	key, err := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	must(t, err)
	template := &x509.Certificate{IPAddresses: []net.IP{net.IPv4(127, 0, 0, 1)}, NotAfter: time.Now().Add(time.Hour), IsCA: true, BasicConstraintsValid: true}
	template.Subject.CommonName = "127.0.0.1"
	encoded, err := x509.CreateCertificate(rand.Reader, template, template, key.Public(), key)
	must(t, err)
	leaf, err := x509.ParseCertificate(encoded)
	must(t, err)
	path := filepath.Join(t.TempDir(), "root.crt")
	must(t, os.WriteFile(path, pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: encoded}), 0o600))
	return &tls.Certificate{Certificate: [][]byte{encoded}, PrivateKey: key, Leaf: leaf}, path
}

func TestPsqlSetsAPasswordAndLogsInOverVerifiedTLSWithChannelBinding(t *testing.T) {
	certificate, root := selfSigned(t)
	g := serveGuarded(t, func(p *Policy) { p.Certificate, p.RequireTLS = certificate, true })
	g.run("CREATE USER ann PASSWORD 'old'")
	psql := func(password, command, input string) (string, error) {
		url := g.url("ann:"+password) + "?channel_binding=require&sslmode=verify-full&sslrootcert=" + root
		process := exec.CommandContext(t.Context(), testserver.Psql(t), "-XAt", url, "-c", command)
		// Without a terminal, psql reads passwords from its input.
		process.Stdin, process.SysProcAttr = strings.NewReader(input), &syscall.SysProcAttr{Setsid: true}
		output, err := process.CombinedOutput()
		return string(output), err
	}
	if output, err := psql("old", `\password ann`, "new\nnew\n"); err != nil {
		t.Fatal(output, err)
	}
	if output, err := psql("new", "SHOW session_authorization", ""); output != "ann\n" {
		t.Fatal(output, err)
	}
	if output, _ := psql("old", "SELECT", ""); !strings.Contains(output, "password authentication failed") {
		t.Fatal(output)
	}
	if failure := requireCode(t, g.logIn("ann:new"), "28000"); !strings.Contains(failure.Message, "requires TLS") {
		t.Error(failure)
	}
	ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
	defer cancel()
	must(t, connect(t, g.url("ann:new")+"?sslmode=verify-full&sslrootcert="+root).Ping(ctx))
}
