package pgclient

import (
	"context"
	"io"
	"strings"
	"testing"

	"github.com/jackc/pgx/v5/pgconn"

	"github.com/freshet-db/freshet/sql/sqlerr"
)

func TestConfigIgnoresTheEnvironment(t *testing.T) {
	for _, name := range strings.Fields(`HOST PORT DATABASE USER PASSWORD PASSFILE APPNAME CONNECT_TIMEOUT SSLMODE SSLKEY SSLCERT
		SSLROOTCERT SSLCERTMODE TARGETSESSIONATTRS SERVICE SERVICEFILE TZ OPTIONS CHANNELBINDING REQUIREAUTH MINPROTOCOLVERSION`) {
		t.Setenv("PG"+name, "ambient")
	}
	config, err := Config("postgres://ann@127.0.0.1", "")
	if err != nil {
		t.Fatal(err)
	}
	if config.Host != "127.0.0.1" || config.Port != 5432 || config.User != "ann" || config.Database != "ann" || config.Password != "" {
		t.Errorf("got %+v", config)
	}
	for name, value := range config.RuntimeParams {
		if value == "ambient" {
			t.Errorf("%s is the environment's", name)
		}
	}
}

func TestConfigReadsURLs(t *testing.T) {
	const address = "postgresql://ann:p%27%5C%40@one:1,two:2/my%20db?sslmode=disable"
	config, err := Config(address, "")
	if err != nil || config.Password != `p'\@` || config.Database != "my db" || config.Fallbacks[0].Host != "two" || config.Fallbacks[0].Port != 2 {
		t.Fatalf("got %+v, %v", config, err)
	}
	if config, _ = Config(address, "other"); config.Password != "other" {
		t.Errorf("the option lost to the URL's %q", config.Password)
	}
	if got := Database("postgres://a@b:p@ss@h/d%40e?application_name=f@g"); got != "h:5432/d@e" {
		t.Errorf("got %s", got)
	}
	if got := Database("postgres://ann:hush@[::1]/shop"); got != "[::1]:5432/shop" {
		t.Errorf("got %s", got)
	}
	for _, bad := range []string{"", "host=x", "mysql://a:hush@h/d", "postgres://h/d", "postgres://a:hush@/d", "postgres://a:hush@h:x/d",
		"postgres://a:hush@h/d?service=s", "postgres://a:hush@h/d?passfile=f", "postgres://a:hush@h/d?sslmode=odd",
		"postgres://a:p@hush/word@h/d", "postgres://a:12/hush@h/d", "postgres://a:p@s?hush@h/d"} {
		if _, err := Config(bad, ""); err == nil || strings.Contains(err.Error(), "hush") || Passes(err) {
			t.Errorf("%s: got %v", bad, err)
		}
	}
}

func TestParseTable(t *testing.T) {
	for text, want := range map[string]Table{
		"Orders": {"", "orders"}, ` Shop . "A.""b" `: {"shop", `A."b`}, "É$1": {"", "É$1"},
		"": {}, "a.b.c": {}, `""`: {}, "a b": {}, "a;": {}, "1a": {}, strings.Repeat("a", 64): {},
	} {
		if got, err := ParseTable(text); got != want || (err == nil) != (want != Table{}) {
			t.Errorf("%s: got %v, %v", text, got, err)
		}
	}
}

func TestPasses(t *testing.T) {
	for err, want := range map[error]bool{
		io.ErrUnexpectedEOF: true, &pgconn.PgError{Code: "57P03"}: true, &pgconn.PgError{Code: "40P01"}: true,
		&pgconn.PgError{Code: "28P01"}: false, context.Canceled: false, sqlerr.New(sqlerr.UndefinedTable, "gone"): false, nil: false,
	} {
		if Passes(err) != want || Passes(Explain(err)) != want {
			t.Errorf("%v: want %v", err, want)
		}
	}
}
