package pgwire

import (
	"encoding/binary"
	"errors"
	"io"
	"strings"
	"testing"
	"time"

	"github.com/jackc/pgx/v5/pgproto3"
)

func requireFatal(t *testing.T, client *pgproto3.Frontend, code, words string) {
	t.Helper()
	message := reply(t, client, nil)
	if failure, ok := message.(*pgproto3.ErrorResponse); !ok || failure.Severity != "FATAL" || failure.Code != code || !strings.Contains(failure.Message, words) {
		t.Fatalf("got %+v, want FATAL %s with %q", message, code, words)
	}
}

// Only the headers are sent, so a refusal cannot have waited for the rest.
func TestALargeMessageIsRefusedFromItsHeader(t *testing.T) {
	g := serveGuarded(t, nil)
	g.run("CREATE USER ann PASSWORD 'x'")
	announce := func(socket io.Writer, kind string, size uint32) {
		_, err := socket.Write(binary.BigEndian.AppendUint32([]byte(kind), size+4))
		must(t, err)
	}
	socket, client := g.dial()
	announce(socket, "", maxLoginMessage+1)
	requireFatal(t, client, "08P01", "invalid length of startup packet")

	socket, client = g.dial()
	reply(t, client, startUpAs("ann"))
	announce(socket, "p", maxLoginMessage+1)
	requireFatal(t, client, "08P01", "larger than 10000 bytes")

	announce(g.admin.Conn(), "Q", maxMessageSize+1)
	requireFatal(t, g.admin.Frontend(), "54000", "larger than 256 MiB")
}

func TestALongOrDeepStatementIsRefusedAndTheConnectionGoesOn(t *testing.T) {
	conn := connect(t, serveGuarded(t, nil).url("freshet")).PgConn()
	_ = requireCode(t, conn.Exec(t.Context(), "SELECT"+strings.Repeat(" ", 16<<20)).Close(), "54000")
	_ = requireCode(t, conn.Exec(t.Context(), "SELECT 1"+strings.Repeat("+1", 5000)).Close(), "54001")
	must(t, conn.Exec(t.Context(), "SELECT '"+strings.Repeat("x", 2*maxLoginMessage)+"'").Close())
}

func TestASlowLoginIsEnded(t *testing.T) {
	_, client := serveGuarded(t, func(p *Policy) { p.LoginTimeout = 20 * time.Millisecond }).dial()
	requireFatal(t, client, "57014", "timeout")
}

func TestConnectionsAreLimitedAndACancelRequestStillGetsThrough(t *testing.T) {
	g := serveGuarded(t, func(p *Policy) { p.MaxConnections = 3 })
	g.run("CREATE TABLE t (x int); CREATE USER ann CONNECTION LIMIT 1")
	ann := connect(t, g.url("ann"))
	if failure := requireCode(t, g.logIn("ann"), "53300"); !strings.Contains(failure.Message, `for role "ann"`) {
		t.Error(failure)
	}
	connect(t, g.url("freshet"))
	_ = requireCode(t, g.logIn("freshet"), "53300")

	silent, _ := g.dial()
	for range minArriving {
		g.dial()
	}
	if _, err := silent.Read(make([]byte, 1)); !errors.Is(err, io.EOF) {
		t.Errorf("the oldest silent connection got %v, want it closed", err)
	}
	subscription := g.admin.Exec(t.Context(), "SUBSCRIBE t WITH (progress)")
	if !subscription.NextResult() || !subscription.ResultReader().NextRow() {
		t.Fatal(subscription.Close())
	}
	must(t, g.admin.CancelRequest(t.Context()))
	_ = requireCode(t, subscription.Close(), "57014")

	must(t, ann.Close(t.Context()))
	for deadline := time.Now().Add(time.Minute); g.logIn("ann") != nil; time.Sleep(time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatal("a closed connection kept its place")
		}
	}
}
