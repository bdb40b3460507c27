package console

import (
	"io"
	"log/slog"
	"net"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"github.com/freshet-db/freshet/engine"
)

func TestErrorsAreJSONAlsoOverTLS(t *testing.T) {
	e, err := engine.Open(engine.Options{})
	if err != nil {
		t.Fatal(err)
	}
	defer e.Close()
	// It lends its certificate, and a client that trusts it.
	lender := httptest.NewTLSServer(nil)
	defer lender.Close()
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	server, served := NewServer(e, &lender.TLS.Certificates[0], slog.New(slog.DiscardHandler)), make(chan error)
	go func() { served <- server.Serve(listener) }()
	for route, want := range map[string]string{
		"POST /v1/sources/s": `404 Not Found {"code":"42P01"`, "GET /v1/sources/s": `405 Method Not Allowed {"code":"0A000"`, "GET /v2": `404 Not Found {"code":"42704"`,
	} {
		method, path, _ := strings.Cut(route, " ")
		request, _ := http.NewRequest(method, "https://"+listener.Addr().String()+path, nil)
		response, err := lender.Client().Do(request)
		if err != nil {
			t.Fatal(err)
		}
		body, _ := io.ReadAll(response.Body)
		if response.Body.Close(); !strings.HasPrefix(response.Status+" "+string(body), want) {
			t.Errorf("%s: got %s %s", route, response.Status, body)
		}
	}
	if server.Close() != nil || <-served != nil {
		t.Error("it did not close cleanly")
	}
}
