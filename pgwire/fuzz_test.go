package pgwire

import (
	"bytes"
	"encoding/binary"
	"log/slog"
	"net"
	"slices"
	"testing"
	"time"

	"github.com/jackc/pgx/v5/pgproto3"
	"github.com/jackc/pgx/v5/pgtype"

	"github.com/freshet-db/freshet/engine"
	"github.com/freshet-db/freshet/sql/sqlerr"
)

// recording is a client on loopback that says what it was given, and hangs up. It has no socket.
type recording struct {
	net.Conn
	said  *bytes.Reader
	heard bytes.Buffer
}

func (r *recording) Read(p []byte) (int, error)    { return r.said.Read(p) }
func (r *recording) Write(p []byte) (int, error)   { return r.heard.Write(p) }
func (*recording) Close() error                    { return nil }
func (*recording) SetReadDeadline(time.Time) error { return nil }
func (*recording) RemoteAddr() net.Addr            { return &net.TCPAddr{IP: net.IPv4(127, 0, 0, 1)} }

func wire(messages ...pgproto3.FrontendMessage) (encoded []byte) {
	for _, message := range messages {
		var err error
		if encoded, err = message.Encode(encoded); err != nil {
			panic(err)
		}
	}
	return encoded
}

// fuzzServer returns a function that plays a client's bytes to a server, and returns
// the answers. Its user guest needs no password, and can reach no file and no network.
func fuzzServer(f *testing.F) func(t *testing.T, said []byte) []byte {
	e, err := engine.Open(engine.Options{Workers: 1})
	if err != nil {
		f.Fatal(err)
	}
	var log bytes.Buffer
	s := NewServer(e, slog.New(slog.NewTextHandler(&log, &slog.HandlerOptions{Level: slog.LevelError})))
	f.Cleanup(func() { _, _ = s.Close(), e.Close() })
	play := func(said []byte) []byte {
		client := &recording{said: bytes.NewReader(said)}
		s.start(client)
		s.running.Wait()
		return client.heard.Bytes()
	}
	heard := play(wire(startUpAs("freshet"), &pgproto3.Query{String: `CREATE USER ann PASSWORD 'x'; CREATE USER guest;
		CREATE TABLE t (x int PRIMARY KEY, y text); GRANT ALL ON t TO guest; ALTER ROLE guest SET statement_timeout = '200ms'; ALTER ROLE freshet NOLOGIN`}))
	if bytes.Contains(heard, []byte("ERROR")) {
		f.Fatalf("%q", heard)
	}
	// What guest can change about itself would outlast one input.
	restore := func(t *testing.T) {
		session, err := e.NewSession(nil)
		must(t, err)
		defer session.Close()
		statements, err := session.Parse("ALTER ROLE guest PASSWORD NULL; ALTER ROLE guest RESET ALL; ALTER ROLE guest SET statement_timeout = '200ms'")
		must(t, err)
		for _, statement := range statements {
			prepared, err := session.Prepare(t.Context(), statement, nil)
			must(t, err)
			_, err = session.Execute(t.Context(), prepared, nil, nil)
			must(t, err)
		}
	}
	return func(t *testing.T, said []byte) []byte {
		log.Reset()
		heard := play(said)
		if bytes.Contains(heard, []byte("ALTER ROLE")) {
			restore(t)
		}
		if log.Len() > 0 || len(s.arriving)+len(s.admitted) > 0 {
			t.Fatalf("the server logged %s and has %d connections left", &log, len(s.arriving)+len(s.admitted))
		}
		return heard
	}
}

// checkAnswers requires whole messages and no internal error, and reports whether the client was let in.
func checkAnswers(t *testing.T, heard []byte) (admitted bool) {
	client := pgproto3.NewFrontend(bytes.NewReader(heard), nil)
	for rest := heard; len(rest) > 0; rest = rest[1+binary.BigEndian.Uint32(rest[1:]):] {
		message, err := client.Receive()
		must(t, err)
		if failure, ok := message.(*pgproto3.ErrorResponse); ok && (failure.Code == string(sqlerr.InternalError) || failure.Code == "") {
			t.Fatalf("%+v", failure)
		}
		_, ok := message.(*pgproto3.AuthenticationOk)
		admitted = admitted || ok
	}
	return admitted
}

func FuzzLogin(f *testing.F) {
	play := fuzzServer(f)
	first := &pgproto3.SASLInitialResponse{AuthMechanism: plainMechanism, Data: []byte("n,,n=,r=nonce")}
	final := &pgproto3.SASLResponse{Data: []byte("c=biws,r=nonce,p=AAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAA=")}
	f.Add(wire(startUpAs("ann"), first, final, &pgproto3.Query{String: "SELECT 1"}))
	f.Add(wire(&pgproto3.GSSEncRequest{}, &pgproto3.SSLRequest{}, startUpAs("nobody"), first, final))
	f.Add(wire(startUpAs("ann"), &pgproto3.SASLInitialResponse{AuthMechanism: boundMechanism, Data: []byte("p=tls-server-end-point,a=b,n=,r=x")}))
	f.Add(wire(startUpAs("ann"), &pgproto3.Query{String: "SELECT 1"}))
	f.Add(wire(&pgproto3.CancelRequest{ProcessID: 1, SecretKey: []byte{1, 2, 3, 4}}))
	f.Add(wire(&pgproto3.StartupMessage{ProtocolVersion: pgproto3.ProtocolVersion32, Parameters: map[string]string{
		"user": "guest", "database": "freshet", "options": `-c TimeZone=UTC --search-path=a\ b`, "_pq_.x": "1", "DateStyle": "ISO",
	}}))
	f.Fuzz(func(t *testing.T, said []byte) {
		// A refusal of encryption is one byte, and no message.
		if checkAnswers(t, bytes.TrimLeft(play(t, said), "N")) && !bytes.Contains(said, []byte("user\x00guest\x00")) {
			t.Fatal("a client without a password was let in")
		}
	})
}

func FuzzMessages(f *testing.F) {
	play, end := fuzzServer(f), &pgproto3.Sync{}
	f.Add(wire(&pgproto3.Query{String: "BEGIN; INSERT INTO t VALUES (1, 'a'); SELECT * FROM t; ROLLBACK"}, &pgproto3.Terminate{}))
	f.Add(wire(&pgproto3.Query{String: "COPY t FROM STDIN (FORMAT csv)"}, &pgproto3.CopyData{Data: []byte("2,\"b\"\n")}, &pgproto3.CopyDone{}, &pgproto3.CopyFail{Message: "no"}))
	f.Add(wire(&pgproto3.Parse{Name: "s", Query: "SELECT $1::int, x FROM (VALUES (1), (2)) v (x)", ParameterOIDs: []uint32{pgtype.Int4OID}},
		&pgproto3.Describe{ObjectType: 'S', Name: "s"},
		&pgproto3.Bind{DestinationPortal: "p", PreparedStatement: "s", ParameterFormatCodes: []int16{1}, Parameters: [][]byte{{0, 0, 0, 7}}, ResultFormatCodes: []int16{1, 0}},
		&pgproto3.Describe{ObjectType: 'P', Name: "p"}, &pgproto3.Execute{Portal: "p", MaxRows: 1}, &pgproto3.Flush{}, &pgproto3.Execute{Portal: "p"},
		&pgproto3.Close{ObjectType: 'P', Name: "p"}, &pgproto3.Close{ObjectType: 'S', Name: "s"}, end))
	f.Add(wire(&pgproto3.Parse{Query: "nonsense"}, &pgproto3.Bind{Parameters: [][]byte{nil}}, &pgproto3.Execute{}, end, &pgproto3.FunctionCall{Function: 1, Arguments: [][]byte{{1}}}))
	f.Fuzz(func(t *testing.T, said []byte) {
		if !checkAnswers(t, play(t, slices.Concat(wire(startUpAs("guest")), said))) {
			t.Fatal("the client was not let in")
		}
	})
}

func FuzzParameters(f *testing.F) {
	play, codecs, moment := fuzzServer(f), pgtype.NewMap(), time.Date(2024, 2, 29, 1, 2, 3, 0, time.UTC)
	for oid, value := range map[uint32]any{
		pgtype.BoolOID: true, pgtype.Int2OID: 1, pgtype.Int4OID: 1, pgtype.Int8OID: 1, pgtype.Float4OID: 1.5, pgtype.Float8OID: 1.5, pgtype.NumericOID: -12345.678,
		pgtype.TextOID: "é", pgtype.VarcharOID: "a", pgtype.BPCharOID: "a ", pgtype.ByteaOID: []byte{0, 255}, pgtype.UUIDOID: [16]byte{1},
		pgtype.DateOID: moment, pgtype.TimeOID: moment, pgtype.TimestampOID: moment, pgtype.TimestamptzOID: moment, pgtype.IntervalOID: 25 * time.Hour,
		pgtype.JSONOID: `{"a": [1]}`, pgtype.JSONBOID: `{"a": [1e3, "\u00e9"]}`, pgtype.VarbitOID: pgtype.Bits{Bytes: []byte{0xa0}, Len: 3, Valid: true},
		pgtype.Int4ArrayOID: []*int32{nil, new(int32(1))}, pgtype.TextArrayOID: []string{"", "a,b"}, pgtype.NumericArrayOID: [][]float64{{1}, {2}},
	} {
		for _, format := range []int16{pgtype.TextFormatCode, pgtype.BinaryFormatCode} {
			encoded, err := codecs.Encode(oid, format, value, nil)
			if err != nil {
				f.Fatal(err)
			}
			f.Add(uint16(oid), format == pgtype.BinaryFormatCode, encoded)
		}
	}
	f.Fuzz(func(t *testing.T, oid uint16, inBinary bool, value []byte) {
		bind := &pgproto3.Bind{Parameters: [][]byte{value}, ResultFormatCodes: []int16{0, 1}}
		if inBinary {
			bind.ParameterFormatCodes = []int16{1}
		}
		parse := &pgproto3.Parse{Query: "SELECT $1, $1", ParameterOIDs: []uint32{uint32(oid)}}
		if !checkAnswers(t, play(t, wire(startUpAs("guest"), parse, bind, &pgproto3.Execute{}, &pgproto3.Sync{}))) {
			t.Fatal("the client was not let in")
		}
	})
}
