package script

import (
	"io"
	"strings"
	"testing"

	"github.com/freshet-db/freshet/cmd/freshet/internal/output"
	"github.com/freshet-db/freshet/engine"
	"github.com/freshet-db/freshet/sql/ast"
)

func TestScriptsInMySQLsDialect(t *testing.T) {
	for name, c := range map[string]struct{ text, want string }{
		"the dialect can change":   {`SELECT 'a\';' # ';` + "\n;SET dialect = postgres; SELECT 'a\\'; RESET dialect; SELECT 7 DIV 2", `a'; a\ 3`},
		"variables are MySQL's":    {`SELECT :'v' AS :"v", ':v'`, `a\'b :v`},
		"binary data is as dumped": {"SELECT HEX(_binary '\xff\\0\\'')", "FF0027"},
		"a saved setting is restored": {"SET time_zone = '+02:00'; SET @old = @@time_zone, time_zone = '+00:00'; SELECT FROM_UNIXTIME(0, '%H');" +
			"SET time_zone = @old; SELECT FROM_UNIXTIME(0, '%H')", "00 02"},
		"a dumped view waits for another": {"/*!50001 CREATE VIEW b AS SELECT 1 x */; /*!50001 CREATE VIEW a AS SELECT x FROM b */;" +
			"/*!50001 DROP VIEW IF EXISTS b */; /*!50001 CREATE VIEW b AS SELECT 'real' x */; SELECT x FROM a", "real"},
		"one that waits in vain fails": {"/*!50001 CREATE VIEW a AS SELECT x FROM b */;\nSELECT 1", `1 f.sql:1: ERROR: relation "b" does not exist`},
		"lines may end in CR":          {"-- dump\rSELECT 1;\r", "1"},
		"triggers are refused":         {"SELECT 1;\nDELIMITER ;;\n", "f.sql:2: ERROR: DELIMITER is not supported"},
	} {
		e, err := engine.Open(engine.Options{})
		if err != nil {
			t.Fatal(err)
		}
		var got []string
		s, err := Parse("f.sql", c.text, Options{Dialect: ast.MySQL, Variables: map[string]string{"v": `a\'b`}})
		if err == nil {
			err = Runner{Engine: e, Format: output.Visit(func(row []string) { got = append(got, row...) }), Notices: io.Discard}.Run(t.Context(), s)
		}
		if err != nil {
			first, _, _ := strings.Cut(err.Error(), "\n")
			got = append(got, first)
		}
		if err := e.Close(); err != nil || strings.Join(got, " ") != c.want {
			t.Errorf("%s: got %q, %v", name, got, err)
		}
	}
}
