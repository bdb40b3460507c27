package endtoend

import (
	"database/sql"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"

	_ "github.com/go-sql-driver/mysql"

	. "github.com/freshet-db/freshet/internal/testbinary"
	"github.com/freshet-db/freshet/internal/testserver"
)

// mysqlDatabase is a database of a real MySQL.
type mysqlDatabase struct {
	t *testing.T
	*sql.DB
}

func createMySQLDatabase(t *testing.T, server *testserver.MySQLServer, name string) mysqlDatabase {
	t.Helper()
	if output, err := server.Client("mysql", "--execute=CREATE DATABASE "+name).CombinedOutput(); err != nil {
		t.Fatalf("%v: %s", err, output)
	}
	db, err := sql.Open("mysql", fmt.Sprintf("root@tcp(127.0.0.1:%d)/%s?multiStatements=true&collation=utf8mb4_0900_bin", server.Port, name))
	Check(t, err)
	t.Cleanup(func() { db.Close() })
	return mysqlDatabase{t, db}
}

func (d mysqlDatabase) run(script string) {
	d.t.Helper()
	if _, err := d.Exec(script); err != nil {
		d.t.Fatalf("MySQL: %s: %v", script, err)
	}
}

// textField undoes the driver's parsing of numbers.
type textField []byte

func (f *textField) Scan(value any) error {
	switch v := value.(type) {
	case nil:
	case []byte:
		*f = append([]byte{}, v...)
	case float64:
		*f = strconv.AppendFloat(nil, v, 'f', -1, 64)
	default:
		*f = fmt.Append(nil, v)
	}
	return nil
}

// answer returns a query's column names in lower case, and then its rows, sorted.
func (d mysqlDatabase) answer(query string) string {
	d.t.Helper()
	rows, err := d.Query(query)
	if err != nil {
		d.t.Fatalf("MySQL: %s: %v", query, err)
	}
	defer rows.Close()
	names, err := rows.Columns()
	Check(d.t, err)
	var all [][][]byte
	for rows.Next() {
		row, fields := make([][]byte, len(names)), make([]any, len(names))
		for i := range row {
			fields[i] = (*textField)(&row[i])
		}
		Check(d.t, rows.Scan(fields...))
		all = append(all, row)
	}
	Check(d.t, rows.Err())
	return layOut(names, all)
}

// answer is like MySQL's, or else the error.
func answer(c Connection, query string) string {
	reader := c.ExecParams(c.T.Context(), query, nil, nil, nil, nil)
	var names []string
	for _, field := range reader.FieldDescriptions() {
		names = append(names, field.Name)
	}
	result := reader.Read()
	if result.Err != nil {
		return result.Err.Error()
	}
	return layOut(names, result.Rows)
}

func layOut(names []string, rows [][][]byte) string {
	lines := make([]string, len(rows))
	for i, row := range rows {
		for _, value := range row {
			if value == nil {
				value = []byte("NULL")
			}
			lines[i] += string(value) + "|"
		}
	}
	slices.Sort(lines)
	return strings.ToLower(strings.Join(names, "|")) + "\n" + strings.Join(lines, "\n")
}

// mysqlStatements returns those of a file in which each ends a line.
func mysqlStatements(t *testing.T, file string) []string {
	return strings.Split(strings.TrimSuffix(Read(t, filepath.Join("testdata", "mysql", file)), ";\n"), ";\n")
}

func inMySQLDialect(t *testing.T, s Server) Connection {
	c := s.Connect(t)
	c.Query("SET dialect = 'mysql'")
	return c
}

func TestTheMySQLDialectAgreesWithMySQL(t *testing.T) {
	t.Parallel()
	oracle := testserver.MySQL(t)
	t.Run("queries and views", func(t *testing.T) { compareQueriesAndViews(t, createMySQLDatabase(t, oracle, "queries")) })
	t.Run("dumps", func(t *testing.T) { compareDumps(t, oracle) })
}

func compareQueriesAndViews(t *testing.T, oracle mysqlDatabase) {
	dir := t.TempDir()
	s := Serve(t, dir, "--data", "data")
	c := inMySQLDialect(t, s)
	for _, statement := range mysqlStatements(t, "tables.sql") {
		oracle.run(statement)
		c.Query(statement)
	}
	views := map[string]string{}
	for i, query := range mysqlStatements(t, "queries.sql") {
		if got, want := answer(c, query), oracle.answer(query); got != want {
			t.Errorf("%s\ngot:\n%s\nMySQL:\n%s", query, got, want)
			continue
		}
		name := fmt.Sprintf("`View %d`", i)
		c.Query("CREATE MATERIALIZED VIEW " + name + " AS " + query)
		views[name] = query
	}
	compareViews := func(after string) {
		for name, query := range views {
			if got, want := answer(c, "TABLE "+name), oracle.answer(query); got != want {
				t.Errorf("after %s, the view of %s\ngot:\n%s\nMySQL:\n%s", after, query, got, want)
				delete(views, name)
			}
		}
	}
	compareViews("it was filled")
	for _, change := range mysqlStatements(t, "changes.sql") {
		if _, err := c.Try(change); err != nil {
			t.Errorf("%s: %v", change, err)
			continue
		}
		oracle.run(change)
		compareViews(change)
	}
	s.Kill()
	c = inMySQLDialect(t, Serve(t, dir, "--data", "data"))
	const last = "UPDATE orders SET qty = qty DIV 2; UPDATE notes SET n = 0 WHERE id = 8"
	oracle.run(last)
	c.Query(last)
	compareViews("a restart")
}

func compareDumps(t *testing.T, server *testserver.MySQLServer) {
	oracle := createMySQLDatabase(t, server, "shop")
	oracle.run(Read(t, filepath.Join("testdata", "mysql", "shop.sql")))
	const people = "SELECT id, email, shout, letters, bio, UNIX_TIMESTAMP(edited) edited, seen, BIN_TO_UUID(token, 1) token FROM people"
	queries := []string{
		"SELECT id, parent, name, size, tags, price, ratio, big * 1e7 big, HEX(image) image, HEX(digest) digest, active + 0 active, mask + 0 mask, " +
			"made, doc, took, story, UNIX_TIMESTAMP(added) added, day FROM products",
		"SELECT * FROM `a line`", "SELECT * FROM z_sales", people, "SELECT * FROM a_first",
	}
	for _, options := range []string{"", "--hex-blob --complete-insert --skip-extended-insert --single-transaction --insert-ignore", "--databases --replace"} {
		dump, err := server.Client("mysqldump", append(strings.Fields(options), "shop")...).Output()
		Check(t, err)
		dir := t.TempDir()
		Check(t, os.WriteFile(filepath.Join(dir, "shop.sql"), dump, 0o600))
		load := Freshet(t, dir, "run", "--dialect", "mysql", "--data", "data", "shop.sql").Exits(0)
		Contains(t, load.Stderr.String(), "WARNING: the collation utf8mb4_unicode_ci has no effect", "WARNING: a FULLTEXT index is left out")
		Equal(t, "warnings of the load", strconv.Itoa(strings.Count(load.Stderr.String(), "utf8mb4_unicode_ci has")), "1")
		again := Freshet(t, dir, "run", "--dialect", "mysql", "--data", "data", "shop.sql").Exits(0)
		Contains(t, again.Stderr.String(), "skipped because they have run before")

		c := inMySQLDialect(t, Serve(t, dir, "--data", "data"))
		if strings.Contains(options, "--databases") {
			c.Query("USE shop")
		}
		for _, query := range queries {
			Equal(t, options+": "+query, answer(c, query), oracle.answer(query))
		}
		c.Query("INSERT INTO `a line` (product) VALUES (1); DELETE FROM products WHERE id = 2")
		c.Expect("SELECT * FROM `a line` ORDER BY id", "102|1|7", "104|1|1")
		for statement, code := range map[string]string{
			"INSERT INTO `a line` (product) VALUES (9)":                 "23503",
			"INSERT INTO products (name) VALUES ('child')":              "23505",
			"UPDATE products SET made = 24":                             "23514",
			"ALTER TABLE products ADD KEY (day), ADD UNIQUE ((id * 0))": "23505",
			"UPDATE people SET bio = CONCAT('same', id)":                "23505",
			"UPDATE `a line` SET qty = 0":                               "23514",
			"UPDATE `a line` SET qty = 256":                             "23514",
			"UPDATE products SET size = 'huge'":                         "23514",
			"UPDATE products SET tags = 'new,old'":                      "23514",
		} {
			Contains(t, answer(c, statement), "SQLSTATE "+code)
		}
	}
}
