package engine

import (
	"strings"

	"github.com/freshet-db/freshet/sql/ast"
	"github.com/freshet-db/freshet/sql/mysql"
	"github.com/freshet-db/freshet/sql/postgres"
	"github.com/freshet-db/freshet/sql/sqlerr"
)

var parsers = map[ast.Dialect]func(sql string) ([]Statement, error){
	ast.Postgres: postgres.Parse,
	ast.MySQL:    mysql.Parse,
}

// Parse parses any number of statements in PostgreSQL's dialect. Error positions
// are byte offsets in sql.
func Parse(sql string) ([]Statement, error) { return ParseDialect(ast.Postgres, sql) }

// Parse is ParseDialect in the dialect that the session is set to.
func (s *Session) Parse(sql string) ([]Statement, error) {
	// Parsing takes up to a hundred times a text's size in memory.
	const maxText = 16 << 20
	if len(sql) > maxText {
		return nil, sqlerr.New(sqlerr.ProgramLimitExceeded, "the query's text is longer than %d MiB", maxText>>20).
			WithHint("Send large values as parameters, and many rows with COPY.")
	}
	return s.parsed.parse(ast.Dialect(s.Setting("dialect")), sql)
}

// copySetting saves a setting in one of MySQL's user variables, or restores it from there.
func (s *Session) copySetting(to, from string) error {
	if strings.HasPrefix(to, "@") {
		found, err := findSetting(from)
		if err == nil {
			s.saved[to] = s.valueOf(found)
		}
		return err
	}
	value, ok := s.saved[from]
	if !ok {
		return sqlerr.New(sqlerr.UndefinedObject, "variable %s holds no setting", from)
	}
	return s.setSetting(to, value, false)
}

// ParseDialect is Parse in any dialect.
func ParseDialect(dialect ast.Dialect, sql string) (statements []Statement, err error) {
	parse := parsers[dialect]
	if parse == nil {
		return nil, sqlerr.Unsupported("the dialect %q", dialect)
	}
	err = sqlerr.Guard(func() error {
		statements, err = parse(sql)
		return err
	})
	for _, statement := range statements {
		ast.MarkDialect(statement, dialect)
	}
	return statements, err
}
