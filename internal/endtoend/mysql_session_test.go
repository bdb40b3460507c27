package endtoend

import (
	"testing"

	. "github.com/freshet-db/freshet/internal/testbinary"
)

func TestASessionInTheMySQLDialect(t *testing.T) {
	t.Parallel()
	dir := Directory(t, "in.csv", "n,label\n7,a\n")
	s := Serve(t, dir, "--data", "data")
	c := inMySQLDialect(t, s)
	c.Query("CREATE TABLE t (id INT AUTO_INCREMENT PRIMARY KEY, n TINYINT, note VARCHAR(9) DEFAULT \"it's\")")
	c.Query("CREATE SOURCE `In` FROM FILES \"in.csv\" WITH (mode = 'static')")
	c.Query("CREATE MATERIALIZED VIEW `Halves` AS SELECT n / 2 half FROM t UNION ALL SELECT n DIV 2 FROM `in`")
	c.Query("CREATE SINK out FROM (SELECT IF(n, \"some\", \"none\") amount FROM t) INTO FILE 'out.csv' FORMAT CSV")
	c.Query("SYNC")
	for sql, want := range map[string]string{
		"INSERT INTO t (n, note) VALUES (?, ?)":     "",
		"SELECT $2 + 1, CONCAT($1, 'x') LIMIT 0, 1": "3|1x|",
		"SELECT 'a' FROM `in` WHERE n > ? LIMIT ?":  "a|",
	} {
		result := c.ExecParams(t.Context(), sql, [][]byte{[]byte("1"), []byte("2")}, nil, nil, nil).Read()
		Check(t, result.Err)
		Equal(t, sql, layOut(nil, result.Rows), "\n"+want)
	}
	s.Kill()

	// The definitions are MySQL's still, though this session is not.
	c = Serve(t, dir, "--data", "data").Connect(t)
	c.Query("INSERT INTO t (n) VALUES (0)")
	c.Query("SYNC")
	c.Expect("SELECT * FROM halves ORDER BY 1", "0.0000", "0.5000", "3")
	c.Expect("SELECT note FROM t ORDER BY id", "2", "it's")
	Contains(t, Read(t, dir+"/out.csv"), "some", "none")
	Contains(t, answer(c, "INSERT INTO t (n) VALUES (128)"), "SQLSTATE 23514")
}
