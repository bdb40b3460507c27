package console

import "testing"

func TestOtherSitesAndNamesAreKeptOut(t *testing.T) {
	f := serve(t, Options{Hosts: []string{"DB.example"}, Origins: []string{"https://app.example"}})
	f.run("CREATE TABLE t (n int)")
	for _, headers := range [][]string{
		{"Origin", "https://other.example"}, {"Origin", "null"}, {"Origin", "http://127.0.0.1:1"}, {"Origin", "https://app.example.other.example"},
		{"Sec-Fetch-Site", "cross-site"}, {"Sec-Fetch-Site", "same-site"},
		{"Host", "other.example", "Origin", "http://other.example", "Sec-Fetch-Site", "same-origin"}, {"Host", "localhost.other.example"},
	} {
		for _, route := range []string{"POST /v1/sql", "OPTIONS /v1/sql", "GET /v1/subscribe/t", "GET /metrics"} {
			f.expect(route, "INSERT INTO t VALUES (1)", `403 {"code":"42501"…--http-allow-…`, headers...)
		}
	}
	f.expect("GET /", "", "403 …", "Host", "other.example")
	f.expect("GET /", "", "200 …", "Host", "db.example:80", "Sec-Fetch-Site", "cross-site")
	for _, headers := range [][]string{
		{"Origin", f.url, "Sec-Fetch-Site", "same-origin"}, {"Host", "localhost:1"}, {"Host", "[::1]:1"}, {"Origin", "https://app.example", "Sec-Fetch-Site", "cross-site"},
	} {
		f.sql("TABLE t", `200 …"rows":[]…`, headers...)
	}
	preflight, err := f.request(t.Context(), "OPTIONS /v1/sql", "", "Origin", "https://app.example")
	check(t, err)
	if preflight.Body.Close(); preflight.StatusCode != 204 || preflight.Header.Get("Access-Control-Allow-Origin") != "https://app.example" {
		t.Errorf("a preflight got %s %v", preflight.Status, preflight.Header)
	}
}

func TestListsOfHostsAndOriginsAreChecked(t *testing.T) {
	for _, bad := range []string{"", "*", "https://*.example", "https://app.example/", "app.example:80", "null:"} {
		if CheckHosts([]string{bad}) == nil || CheckOrigins([]string{bad}) == nil {
			t.Errorf("%q was taken", bad)
		}
	}
	check(t, CheckHosts([]string{"db.example"}))
	check(t, CheckOrigins([]string{"http://localhost:3000"}))
}

func TestRolesApplyAsInTheProtocol(t *testing.T) {
	f := serve(t, Options{Hosts: []string{"db.example"}})
	f.sql("SELECT current_user", `200 …[["freshet"]]…`)
	// What a proxy passes on is not from this machine.
	f.sql("SELECT 1", "401 …", "X-Forwarded-For", "192.0.2.1")
	f.sql("SELECT 1", "401 …", "Host", "db.example", "user", "freshet:")
	f.run(`CREATE TABLE t (n int); CREATE USER ann PASSWORD 'pä:ss' CONNECTION LIMIT 1; CREATE USER old PASSWORD 'x' VALID UNTIL '2001-01-01';
		CREATE ROLE team PASSWORD 'x'; ALTER ROLE freshet PASSWORD 'top'`)
	for _, route := range []string{"POST /v1/sql", "GET /v1/subscribe/t", "GET /metrics"} {
		f.expect(route, "SELECT 1", `401 {"code":"28000"…`)
	}
	for _, user := range []string{"freshet:", "ann:top", "nobody:x", "old:x"} {
		f.sql("SELECT 1", `401 {"code":"28P01"…`, "user", user)
	}
	f.sql("SELECT 1", `401 {"code":"28000"…`, "user", "team:x")
	f.sql("SELECT 1", `401 …Basic…`, "Authorization", "Bearer top")
	ann := []string{"user", "ann:pä:ss", "Host", "db.example"}
	f.sql("SELECT current_user", `200 …[["ann"]]…`, ann...)
	f.sql("TABLE t", `403 {"code":"42501"…`, ann...)
	f.sql(`{"sql": "TABLE t", "settings": {"role": "freshet"}}`, `403 …`, ann...)
	f.expect("GET /v1/subscribe/t", "", `403 {"code":"42501"…`, ann...)
	f.sql("GRANT SELECT ON t TO ann", "200 …", "user", "freshet:top")
	s := f.subscribe("GET /v1/subscribe/t", "", ann...)
	defer s.Close()
	s.expect("columns …")
	s.expect("snapshot …")
	f.sql("SELECT 1", `503 {"code":"53300"…`, ann...)
	f.sql("REVOKE SELECT ON t FROM ann", "200 …", "user", "freshet:top")
	s.expect(`failure {"code":"42501"…`)
}

func TestSessionsAreBounded(t *testing.T) {
	f := serve(t, Options{MaxSessions: 1})
	s := f.subscribe("POST /v1/subscribe", "SELECT 1")
	f.sql("SELECT 1", `503 {"code":"53300"…`)
	s.Close()
	f.await("SELECT 1", "200 …")
}
