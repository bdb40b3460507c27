package endtoend

import (
	"fmt"
	"os"
	"path/filepath"
	"runtime"
	"syscall"
	"testing"

	"github.com/jackc/pgx/v5/pgproto3"

	"github.com/freshet-db/freshet/storage"

	. "github.com/freshet-db/freshet/internal/testbinary"
)

func TestSignalStopsServerWhateverClientsAreDoing(t *testing.T) {
	t.Parallel()
	for _, signal := range []os.Signal{os.Interrupt, syscall.SIGTERM} {
		s := Serve(t, t.TempDir())
		writer := s.Connect(t)
		writer.Query(accountsScript)
		writer.Query("BEGIN; DELETE FROM accounts")
		subscriber, copier, stalled := s.Connect(t), s.Connect(t), s.Connect(t)
		send(subscriber, &pgproto3.Query{String: "SUBSCRIBE total"})
		awaitMessage[*pgproto3.DataRow](subscriber)
		send(copier, &pgproto3.Query{String: "COPY accounts FROM STDIN"})
		awaitMessage[*pgproto3.CopyInResponse](copier)
		send(stalled, &pgproto3.Query{String: "SELECT repeat('x', 1000000 + a.id) FROM accounts a, accounts b, accounts c, accounts d, accounts e, accounts f"})
		awaitMessage[*pgproto3.DataRow](stalled)

		s.Signal(signal).Exits(0)
		_, err := subscriber.ReceiveMessage(t.Context())
		Contains(t, fmt.Sprint(err), "57P01")
	}
}

func TestInitGoesOnAfterAMistakeIsMended(t *testing.T) {
	t.Parallel()
	const script = `CREATE TABLE "Log" (n int); INSERT INTO "Log" VALUES (1);
CREATE SOURCE beside FROM FILES 'n.csv'; CREATE VIEW plain AS SELECT * FROM beside;
CREATE MATERIALIZED VIEW kept AS SELECT * FROM plain; CREATE INDEX ON kept (n);
`
	dir := Directory(t, "setup/init.sql", script+"SELECT * FROM missing;", "setup/n.csv", "n\n7\n", "n.csv", "n\n8\n")
	failed := Freshet(t, dir, "serve", "--listen", "127.0.0.1:0", "--init", "setup/init.sql").Exits(1)
	Contains(t, failed.Stderr.String(), `setup/init.sql:4: ERROR: relation "missing" does not exist`)

	Write(t, filepath.Join(dir, "setup/init.sql"), script)
	for range 2 {
		s := Serve(t, dir, "--init", "setup/init.sql")
		Contains(t, s.Stderr.String(), "applied --init")
		c := s.Connect(t)
		c.Query("CREATE SOURCE IF NOT EXISTS here FROM FILES 'n.csv'")
		c.Expect(`SELECT * FROM "Log", kept, here`, "1|7|8")
		s.Signal(syscall.SIGTERM).Exits(0)
	}
}

func TestEnvironmentStandsInForFlags(t *testing.T) {
	t.Parallel()
	dir := Directory(t, "init.sql", accountsScript)
	c := Command(dir, Binary, "serve", "--workers", "1")
	c.Env = append(c.Env, "FRESHET_DATA=elsewhere", "FRESHET_LISTEN=127.0.0.1:0", "FRESHET_INIT=init.sql", "FRESHET_HTTP=off", "FRESHET_WORKERS=many")
	Announced(t, &Start(t, c).Stderr).Connect(t).Expect("SELECT * FROM total", "2|30")
	Contains(t, Read(t, filepath.Join(dir, "elsewhere/FORMAT")), fmt.Sprint(storage.FormatVersion))

	for _, variable := range []string{"FRESHET_WORKERS", "FRESHET_MEMORY"} {
		c = Command(dir, Binary, "serve", "--listen", "127.0.0.1:0")
		c.Env = append(c.Env, variable+"=many")
		Contains(t, Start(t, c).Exits(1).Stderr.String(), variable, `"many"`)
	}
}

func TestBadArgumentsAreRefusedBeforeAnyWork(t *testing.T) {
	t.Parallel()
	serving := func(args ...string) []string { return append([]string{"serve", "--listen", "127.0.0.1:0"}, args...) }
	for want, args := range map[string][]string{
		"such as 127.0.0.1:5455, or off":    serving("--http", "5455"),
		"--http needs --mode streaming":     {"run", "-", "--http", "127.0.0.1:0"},
		"give a size with its unit":         serving("--memory", "512"),
		"workers must be between":           serving("--workers", "-1"),
		"--data needs a directory":          serving("--data", ""),
		"absent.sql: no such file":          serving("--init", "absent.sql"),
		"see freshet serve --help":          serving("--port", "1"),
		"needs a host and a port":           {"serve", "--listen", "5454"},
		"must be static or streaming":       {"run", "-", "--mode", "batch"},
		"must be table, csv or json":        {"run", "-", "--format", "xml"},
		"--set needs name=value":            {"run", "-", "--set", "name"},
		"run takes one script":              {"run"},
		"--for must be a positive duration": {"demo", "--for", "0s"},
		`unknown command "srve"`:            {"srve"},
	} {
		dir := t.TempDir()
		p := Freshet(t, dir, args...).Exits(1)
		Contains(t, p.Stderr.String(), want)
		Equal(t, "output and files", p.Stdout.String()+listing(t, dir), "")
	}
}

func TestVersionNamesGoAndTheDataFormat(t *testing.T) {
	t.Parallel()
	Contains(t, Freshet(t, "", "version").Exits(0).Stdout.String(), "freshet ", runtime.Version(), fmt.Sprintf("data format %d\n", storage.FormatVersion))
}

// listing returns the names in a directory, each followed by a space.
func listing(t *testing.T, dir string) (names string) {
	t.Helper()
	entries, err := os.ReadDir(dir)
	Check(t, err)
	for _, entry := range entries {
		names += entry.Name() + " "
	}
	return names
}
