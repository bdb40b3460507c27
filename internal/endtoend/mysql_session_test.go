package endtoend

import "testing"

func TestASessionInTheMySQLDialect(t *testing.T) {
	t.Parallel()
	dir := directory(t, "in.csv", "n,label\n7,a\n")
	s := serve(t, dir, "--data", "data")
	c := inMySQLDialect(t, s)
	c.query("CREATE TABLE t (id INT AUTO_INCREMENT PRIMARY KEY, n TINYINT, note VARCHAR(9) DEFAULT \"it's\")")
	c.query("CREATE SOURCE `In` FROM FILES \"in.csv\" WITH (mode = 'static')")
	c.query("CREATE MATERIALIZED VIEW `Halves` AS SELECT n / 2 half FROM t UNION ALL SELECT n DIV 2 FROM `in`")
	c.query("CREATE SINK out FROM (SELECT IF(n, \"some\", \"none\") amount FROM t) INTO FILE 'out.csv' FORMAT CSV")
	c.query("SYNC")
	for sql, want := range map[string]string{
		"INSERT INTO t (n, note) VALUES (?, ?)":     "",
		"SELECT $2 + 1, CONCAT($1, 'x') LIMIT 0, 1": "3|1x|",
		"SELECT 'a' FROM `in` WHERE n > ? LIMIT ?":  "a|",
	} {
		result := c.ExecParams(t.Context(), sql, [][]byte{[]byte("1"), []byte("2")}, nil, nil, nil).Read()
		check(t, result.Err)
		equal(t, sql, layOut(nil, result.Rows), "\n"+want)
	}
	s.kill()

	// The definitions are MySQL's still, though this session is not.
	c = serve(t, dir, "--data", "data").connect(t)
	c.query("INSERT INTO t (n) VALUES (0)")
	c.query("SYNC")
	c.expect("SELECT * FROM halves ORDER BY 1", "0.0000", "0.5000", "3")
	c.expect("SELECT note FROM t ORDER BY id", "2", "it's")
	contains(t, read(t, dir+"/out.csv"), "some", "none")
	contains(t, c.answer("INSERT INTO t (n) VALUES (128)"), "SQLSTATE 23514")
}
