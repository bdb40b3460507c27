package main

import (
	"fmt"
	"os"
	"strings"
	"testing"
)

func TestSqllogictestReportsAndExits(t *testing.T) {
	t.Chdir(t.TempDir())
	for name, text := range map[string]string{
		"good.slt":   "statement ok\nCREATE TABLE t (a int)\n\nonlyif mysql\nstatement ok\nSELECT 1\n",
		"wrong.test": "query I\nSELECT 1\n----\n2\n",
		"broken.slt": "nonsense\n",
	} {
		if err := os.WriteFile(name, []byte(text), 0o600); err != nil {
			t.Fatal(err)
		}
	}
	for _, c := range []struct{ args, output, err string }{
		{"good.slt good.slt", "2 passed, 0 failed, 2 skipped\n", "<nil>"},
		{"--mode incremental --seed 7 .", "wrong.test:1: query failed as a view\n    SELECT 1\n  expected:\n    2\n  got:\n    1\n\n" +
			"1 passed, 2 failed, 1 skipped\n", "exit status 1"},
		{"--mode fast good.slt", "", `--mode is query, view or incremental, not "fast"`},
		{"missing.slt", "", "stat missing.slt: no such file or directory"},
	} {
		var output strings.Builder
		root := rootCommand()
		root.SetOut(&output)
		root.SetArgs(strings.Fields("sqllogictest " + c.args))
		if err := root.ExecuteContext(t.Context()); fmt.Sprint(err) != c.err || !strings.HasSuffix(output.String(), c.output) {
			t.Errorf("%s: got error %v, and output:\n%s", c.args, err, &output)
		}
	}
}
