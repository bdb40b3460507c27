package lakehouse

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/jackc/pgx/v5/pgconn"

	. "github.com/freshet-db/freshet/internal/testbinary"
)

// textRefusal is a part of the cause for which a file, or some of its records,
// are refused, and the options with which all of it is read, if there are any.
type textRefusal struct{ cause, settledBy string }

// textCorpus reads public CSV or JSON files into the source named file.
type textCorpus struct {
	Connection
	dir      string
	refusals map[string]textRefusal
	// path is the present file, and given has the options that it is always read with.
	path, given string
}

func openTextCorpus(t *testing.T, name string, refusals map[string]textRefusal) textCorpus {
	t.Helper()
	corpus := os.Getenv("FRESHET_TEST_CORPUS")
	if corpus == "" {
		t.Skip("FRESHET_TEST_CORPUS is not set")
	}
	manual := Read(t, "../../docs/formats.md")
	for file := range refusals {
		if !strings.Contains(manual, "`"+strings.TrimSuffix(file, filepath.Ext(file))+"`") {
			t.Errorf("docs/formats.md does not list %s", file)
		}
	}
	return textCorpus{Connection: Serve(t, t.TempDir()).Connect(t), dir: filepath.Join(corpus, name), refusals: refusals}
}

// each runs a subtest for each of the files that a glob matches.
func (c textCorpus) each(glob string, least int, test func(textCorpus)) {
	paths, err := filepath.Glob(filepath.Join(c.dir, glob))
	if err != nil || len(paths) < least {
		c.T.Fatalf("%s has %d files like %s, and not %d: %v", c.dir, len(paths), glob, least, err)
	}
	for _, path := range paths {
		c.T.Run(filepath.Base(path), func(t *testing.T) {
			file := c
			file.T, file.path = t, path
			test(file)
		})
	}
}

// read holds the file to its entry among the refusals, and calls check on what
// was read without options, and with those that settle the refusal.
func (c textCorpus) read(columns, format string, check func(whole bool)) {
	c.T.Helper()
	want := c.refusals[filepath.Base(c.path)]
	created, causes := c.load(columns, format, "")
	if (causes == "") != (want.cause == "") || !strings.Contains(causes, want.cause) {
		c.T.Fatalf("with the columns %q: refused with %.600q, want %q", columns, causes, want.cause)
	}
	if created {
		check(causes == "")
	}
	if want.settledBy != "" {
		if _, causes := c.load(columns, format, want.settledBy); causes != "" {
			c.T.Fatalf("with the columns %q and %s: refused with %.600q", columns, want.settledBy, causes)
		}
		check(true)
	}
}

func (c textCorpus) load(columns, format, with string) (created bool, causes string) {
	c.Query("DROP SOURCE IF EXISTS file CASCADE")
	options := slices.DeleteFunc([]string{"mode = 'static'", c.given, with}, func(option string) bool { return option == "" })
	_, err := c.Try(fmt.Sprintf("CREATE SOURCE file %s FROM FILES '%s' FORMAT %s INCLUDE line WITH (%s)",
		columns, c.path, format, strings.Join(options, ", ")))
	if refusal := (*pgconn.PgError)(nil); errors.As(err, &refusal) {
		return false, refusal.Message + " " + refusal.Hint
	}
	Check(c.T, err)
	return true, c.Query("SELECT DISTINCT reason FROM freshet.source_errors")
}

func (c textCorpus) result(query string) *pgconn.Result {
	c.T.Helper()
	result := c.ExecParams(c.T.Context(), query, nil, nil, nil, nil).Read()
	Check(c.T, result.Err)
	return result
}

// rows gives NULL as empty text, since the expected contents do not tell them apart.
func (c textCorpus) rows(query string) (rows [][]string) {
	c.T.Helper()
	for _, values := range c.result(query).Rows {
		row := make([]string, len(values))
		for i, value := range values {
			row[i] = string(value)
		}
		rows = append(rows, row)
	}
	return rows
}

func (c textCorpus) fileColumns() (names []string) {
	described, err := c.Prepare(c.T.Context(), "", "SELECT * FROM file", nil)
	Check(c.T, err)
	for _, field := range described.Fields[:len(described.Fields)-1] {
		names = append(names, field.Name)
	}
	return names
}

func (c textCorpus) fileRows() [][]string {
	return c.rows(`SELECT "` + strings.Join(c.fileColumns(), `", "`) + `" FROM file ORDER BY line`)
}

// compare expects the wanted rows, or unless whole some of them, in their order.
func (c textCorpus) compare(got, want [][]string, whole bool) {
	c.T.Helper()
	if whole && len(got) != len(want) {
		c.T.Fatalf("got %d rows, want %d", len(got), len(want))
	}
	for _, row := range got {
		at := slices.IndexFunc(want, func(wanted []string) bool { return slices.Equal(row, wanted) })
		if at < 0 {
			c.T.Fatalf("misread %q; next is %q", row, want[:min(1, len(want))])
		}
		want = want[at+1:]
	}
}
