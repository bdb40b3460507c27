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
)

func TestSignalStopsServerWhateverClientsAreDoing(t *testing.T) {
	t.Parallel()
	for _, signal := range []os.Signal{os.Interrupt, syscall.SIGTERM} {
		s := serve(t, t.TempDir())
		writer := s.connect(t)
		writer.query(accountsScript)
		writer.query("BEGIN; DELETE FROM accounts")
		subscriber, copier, stalled := s.connect(t), s.connect(t), s.connect(t)
		subscriber.send(&pgproto3.Query{String: "SUBSCRIBE total"})
		awaitMessage[*pgproto3.DataRow](subscriber)
		copier.send(&pgproto3.Query{String: "COPY accounts FROM STDIN"})
		awaitMessage[*pgproto3.CopyInResponse](copier)
		stalled.send(&pgproto3.Query{String: "SELECT repeat('x', 1000000 + a.id) FROM accounts a, accounts b, accounts c, accounts d, accounts e, accounts f"})
		awaitMessage[*pgproto3.DataRow](stalled)

		s.signal(signal).exits(0)
		_, err := subscriber.ReceiveMessage(t.Context())
		contains(t, fmt.Sprint(err), "57P01")
	}
}

func TestInitRunsOnceAndWholly(t *testing.T) {
	t.Parallel()
	const script = `CREATE TABLE "Log" (n int); INSERT INTO "Log" VALUES (1);
CREATE SOURCE beside FROM FILES 'n.csv'; CREATE VIEW plain AS SELECT * FROM beside;
CREATE MATERIALIZED VIEW kept AS SELECT * FROM plain; CREATE INDEX ON kept (n);
`
	dir := directory(t, "setup/init.sql", script+"SELECT * FROM missing;", "setup/n.csv", "n\n7\n", "n.csv", "n\n8\n")
	failed := freshet(t, dir, "serve", "--listen", "127.0.0.1:0", "--init", "setup/init.sql").exits(1)
	contains(t, failed.stderr.String(), `setup/init.sql:4: ERROR: relation "missing" does not exist`)

	write(t, filepath.Join(dir, "setup/init.sql"), script)
	for _, logged := range []string{"ran --init", "skipped --init"} {
		s := serve(t, dir, "--init", "setup/init.sql")
		contains(t, s.stderr.String(), logged)
		c := s.connect(t)
		c.query("CREATE SOURCE IF NOT EXISTS here FROM FILES 'n.csv'")
		c.expect(`SELECT * FROM "Log", kept, here`, "1|7|8")
		s.signal(syscall.SIGTERM).exits(0)
	}
}

func TestKilledInitIsNeverTakenForWhole(t *testing.T) {
	t.Parallel()
	const endless = `CREATE TABLE early (n int); INSERT INTO early VALUES (1); SELECT 'halfway';
SUBSCRIBE early UP TO 9000000000000000;`
	dir := directory(t, "endless.sql", endless, "init.sql", accountsScript)
	p := freshet(t, dir, "serve", "--listen", "127.0.0.1:0", "--init", "endless.sql")
	p.stdout.await(t, "halfway")
	p.kill()
	for _, init := range []string{"init.sql", ""} {
		refused := freshet(t, dir, "serve", "--listen", "127.0.0.1:0", "--init", init).exits(1)
		contains(t, refused.stderr.String(), "--init was cut short", "freshet-data/INIT.unfinished")
	}
	mark := filepath.Join(dir, "freshet-data/INIT.unfinished")
	check(t, os.Remove(mark))
	s := serve(t, dir, "--init", "init.sql")
	s.connect(t).expect("SELECT * FROM early", "1")
	s.connect(t).query("DROP TABLE early")
	s.kill()

	// A script that was killed before it created anything runs whole, and only once.
	write(t, mark, "")
	s = serve(t, dir, "--init", "init.sql")
	s.connect(t).query("CREATE TABLE mine (n int); INSERT INTO mine VALUES (7)")
	s.kill()
	serve(t, dir, "--init", "init.sql").connect(t).expect("SELECT * FROM total, mine", "2|30|7")
}

func TestEnvironmentStandsInForFlags(t *testing.T) {
	t.Parallel()
	dir := directory(t, "init.sql", accountsScript)
	c := command(dir, binary, "serve", "--workers", "1")
	c.Env = append(c.Env, "FRESHET_DATA=elsewhere", "FRESHET_LISTEN=127.0.0.1:0", "FRESHET_INIT=init.sql", "FRESHET_HTTP=off", "FRESHET_WORKERS=many")
	announced(t, &start(t, c).stderr).connect(t).expect("SELECT * FROM total", "2|30")
	contains(t, read(t, filepath.Join(dir, "elsewhere/FORMAT")), fmt.Sprint(storage.FormatVersion))

	c = command(dir, binary, "serve", "--listen", "127.0.0.1:0")
	c.Env = append(c.Env, "FRESHET_WORKERS=many")
	contains(t, start(t, c).exits(1).stderr.String(), "FRESHET_WORKERS", `"many"`)
}

func TestBadArgumentsAreRefusedBeforeAnyWork(t *testing.T) {
	t.Parallel()
	serving := func(args ...string) []string { return append([]string{"serve", "--listen", "127.0.0.1:0"}, args...) }
	for want, args := range map[string][]string{
		"HTTP API is not available yet":      serving("--http", "127.0.0.1:0"),
		"memory budget is not available yet": serving("--memory", "2GiB"),
		"workers must be between":            serving("--workers", "-1"),
		"--data needs a directory":           serving("--data", ""),
		"absent.sql: no such file":           serving("--init", "absent.sql"),
		"see freshet serve --help":           serving("--port", "1"),
		"needs a host and a port":            {"serve", "--listen", "5454"},
		"--check is not available yet":       {"run", "-", "--check"},
		"must be static or streaming":        {"run", "-", "--mode", "batch"},
		"must be table, csv or json":         {"run", "-", "--format", "xml"},
		"--set needs name=value":             {"run", "-", "--set", "name"},
		"run takes one script":               {"run"},
		"--for must be a positive duration":  {"demo", "--for", "0s"},
		`unknown command "srve"`:             {"srve"},
	} {
		dir := t.TempDir()
		p := freshet(t, dir, args...).exits(1)
		contains(t, p.stderr.String(), want)
		equal(t, "output and files", p.stdout.String()+listing(t, dir), "")
	}
}

func TestVersionNamesGoAndTheDataFormat(t *testing.T) {
	t.Parallel()
	contains(t, freshet(t, "", "version").exits(0).stdout.String(), "freshet ", runtime.Version(), fmt.Sprintf("data format %d\n", storage.FormatVersion))
}

// listing returns the names in a directory, each followed by a space.
func listing(t *testing.T, dir string) (names string) {
	t.Helper()
	entries, err := os.ReadDir(dir)
	check(t, err)
	for _, entry := range entries {
		names += entry.Name() + " "
	}
	return names
}
