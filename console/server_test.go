package console

import (
	"crypto/tls"
	"crypto/x509"
	"net/http/httptest"
	"strings"
	"testing"
)

func trusting(certificate *tls.Certificate) *x509.CertPool {
	pool := x509.NewCertPool()
	pool.AddCert(certificate.Leaf)
	return pool
}

func TestEverythingWorksOverTLS(t *testing.T) {
	// It lends its certificate, which is for 127.0.0.1 and example.com.
	lender := httptest.NewTLSServer(nil)
	lender.Close()
	certificate := lender.TLS.Certificates[0]
	certificate.Leaf = lender.Certificate()
	f := serve(t, Options{Certificate: &certificate})
	f.expect("POST /v1/sources/s", "", `404 {"code":"42P01"…`)
	f.expect("GET /v1/sources/s", "", `405 {"code":"0A000"…`)
	f.expect("GET /v2", "", `404 {"code":"42704"…`)
	f.expect("GET /", "", "200 …", "Host", "example.com")
	f.sql("SELECT 1", "200 …", "Origin", f.url)
	f.sql("SELECT 1", "403 …", "Origin", strings.Replace(f.url, "https", "http", 1))
	s := f.subscribe("POST /v1/subscribe", "SELECT 1")
	defer s.Close()
	s.expect("columns …")
	s.expect(`snapshot …[{"diff":1,"row":[1]}]}`)
}

func TestTheServerIsAliveBeforeItIsReady(t *testing.T) {
	f := starting(t, Options{})
	f.expect("GET /healthz", "", `200 {"status":"ok"}`)
	for _, route := range []string{"GET /readyz", "POST /v1/sql", "POST /v1/sources/s", "GET /metrics"} {
		f.expect(route, "", `503 {"code":"57P03"…`)
	}
	f.server.Attach(f.engine)
	f.expect("GET /readyz", "", `200 {"status":"ok"}`, "Host", "any.example")
	check(t, f.engine.Close())
	f.expect("GET /healthz", "", "503 …")
	f.expect("GET /readyz", "", "503 …")
}

func TestAServerForWebhooksRunsNoSQL(t *testing.T) {
	f := serve(t, Options{WebhooksOnly: true})
	for _, route := range []string{"GET /", "POST /v1/sql", "GET /v1/subscribe/t", "GET /metrics"} {
		f.expect(route, "", "404 …")
	}
}

func TestThePageComesWithItsPolicyAndIsRevalidated(t *testing.T) {
	f := serve(t, Options{})
	response, err := f.request(t.Context(), "GET /", "")
	check(t, err)
	response.Body.Close()
	if policy := response.Header.Get("Content-Security-Policy"); !strings.HasPrefix(policy, "default-src 'none'") || strings.Contains(policy, "unsafe") {
		t.Errorf("the policy is %q", policy)
	}
	f.expect("GET /", "", "304 ", "If-None-Match", response.Header.Get("ETag"))
}

func TestMetricsFollowTheSystemTablesAndTheirPrivileges(t *testing.T) {
	f := serve(t, Options{})
	f.run(`CREATE SOURCE "a""b" (n int) FROM WEBHOOK`)
	f.run(`CREATE MATERIALIZED VIEW v AS SELECT n FROM "a""b"; CREATE USER guest`)
	f.expect(`POST /v1/sources/a"b`, `[{"n": 1}, {"n": 2}, {"n": "x"}]`, "200 …")
	defer f.subscribe("POST /v1/subscribe", "SELECT -n FROM v").Close()
	metrics := f.answer("GET /metrics", "") + "\n"
	for _, want := range []string{
		`# TYPE freshet_source_rows_read_total counter`, `freshet_source_rows_read_total{source="a\"b"} 2`, `freshet_source_rows_rejected{source="a\"b"} 1`,
		`freshet_view_status{status="running",view="v"} 1`, `freshet_view_rows{view="v"} 2`, `freshet_subscriptions 1`,
		`freshet_operator_rows_out_total{kind="scan",object="v"} 2`, `freshet_operator_state_rows{kind="scan",object=""} 0`, `freshet_http_requests_total{route="/v1/sql",status="200"} 2`,
	} {
		if !strings.Contains(metrics, want+"\n") {
			t.Errorf("no %s in %s", want, metrics)
		}
	}
	for line := range strings.Lines(strings.TrimPrefix(metrics, "200 ")) {
		if !strings.HasPrefix(line, "# ") && !strings.HasPrefix(line, "freshet_") {
			t.Errorf("a metric is named %s", line)
		}
	}
	if got := f.answer("GET /metrics", "", "user", "guest:"); !strings.HasPrefix(got, "200 ") || strings.Contains(got, "freshet_source_") {
		t.Errorf("a guest sees %s", got)
	}
}
