package engine

import (
	"slices"

	"github.com/zeebo/xxh3"

	"github.com/freshet-db/freshet/sql/ast"
)

// parsedTexts has some of the short texts that a session has sent. Clients repeat
// many without preparing them, such as BEGIN, a COPY or the query of a dashboard.
type parsedTexts [16]struct {
	dialect    ast.Dialect
	sql        string
	statements []Statement
}

// parse is ParseDialect. Planning leaves the statements as they are, as it must for those that are prepared.
func (p *parsedTexts) parse(dialect ast.Dialect, sql string) ([]Statement, error) {
	const longest = 1 << 10
	if len(sql) > longest {
		return ParseDialect(dialect, sql)
	}
	kept := &p[xxh3.HashString(sql)%uint64(len(p))]
	if kept.sql == sql && kept.dialect == dialect {
		return slices.Clone(kept.statements), nil
	}
	statements, err := ParseDialect(dialect, sql)
	if err == nil && !slices.ContainsFunc(statements, plannedWhenRun) {
		kept.dialect, kept.sql, kept.statements = dialect, sql, slices.Clone(statements)
	}
	return statements, err
}
