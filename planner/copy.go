package planner

import (
	"slices"
	"strings"

	"github.com/freshet-db/freshet/sql/ast"
	"github.com/freshet-db/freshet/sql/catalog"
	"github.com/freshet-db/freshet/sql/sqlerr"
	"github.com/freshet-db/freshet/sql/types"
)

func (p *planner) copyFrom(s *ast.CopyFrom) Statement {
	table := p.writable(s.Table, "copy to", catalog.Insert)
	if table == nil {
		return nil
	}
	fields := slices.DeleteFunc(p.Fields(table, s.Columns), func(ordinal int) bool {
		generated := p.isGenerated(table, ordinal)
		if generated && len(s.Columns) > 0 {
			p.Fail(0, sqlerr.New(sqlerr.InvalidColumnReference, `column "%s" is a generated column`, table.Columns[ordinal].Name).
				WithDetail("Generated columns cannot be used in COPY."))
		}
		return generated
	})
	if p.failed() {
		return nil
	}
	copied := copied{in: true, table: table, fields: table.ColumnNames(fields)}
	result := &CopyFrom{Write: p.write(table), Fields: fields, Format: p.copyFormat(s.Options, copied)}
	result.Row, result.InOrder = p.completion(table, fields)
	return result
}

// copied is what the options of a COPY apply to.
type copied struct {
	in bool
	// table is nil for a query.
	table  *catalog.Object
	fields []string
}

func (p *planner) copyFormat(options []ast.Option, what copied) types.CopyFormat {
	byName := p.optionsByName(options)
	format := types.CopyFormat{Delimiter: '\t', Quote: '"', Null: `\N`}
	if byName["format"].Value == "csv" {
		format = types.CopyFormat{CSV: true, Delimiter: ',', Quote: '"'}
	}
	format.Binary = byName["format"].Value == "binary"
	for _, option := range options {
		if format.Binary && (option.Name == "delimiter" || option.Name == "null") {
			p.Failf(0, sqlerr.SyntaxError, "cannot specify %s in BINARY mode", strings.ToUpper(option.Name))
		}
		if option.Bare && option.Name != "header" && option.Name != "freeze" {
			p.Failf(option.Position(), sqlerr.SyntaxError, "%s requires a parameter", option.Name)
		}
		p.copyOption(&format, option, what)
	}
	if format.Escape == 0 {
		format.Escape = format.Quote
	}
	invalid := func(message string, args ...any) { p.Failf(0, sqlerr.InvalidParameterValue, message, args...) }
	switch {
	case format.Binary && format.Header:
		p.Failf(0, sqlerr.FeatureNotSupported, "cannot specify HEADER in BINARY mode")
	case format.Delimiter == '\n' || format.Delimiter == '\r':
		invalid("COPY delimiter cannot be newline or carriage return")
	case strings.ContainsAny(format.Null, "\r\n"):
		invalid("COPY null representation cannot use newline or carriage return")
	case !format.CSV && strings.IndexByte(`\.abcdefghijklmnopqrstuvwxyz0123456789`, format.Delimiter) >= 0:
		invalid(`COPY delimiter cannot be "%c"`, format.Delimiter)
	case format.CSV && format.Delimiter == format.Quote:
		invalid("COPY delimiter and quote must be different")
	case strings.IndexByte(format.Null, format.Delimiter) >= 0:
		p.Failf(0, sqlerr.FeatureNotSupported, "COPY delimiter must not appear in the NULL specification")
	case format.CSV && strings.IndexByte(format.Null, format.Quote) >= 0:
		p.Failf(0, sqlerr.FeatureNotSupported, "CSV quote character must not appear in the NULL specification")
	}
	return format
}

func (p *planner) copyOption(format *types.CopyFormat, option ast.Option, what copied) {
	character := func(csvOnly bool) byte {
		if csvOnly && !format.CSV {
			p.Failf(option.Position(), sqlerr.FeatureNotSupported, "COPY %s available only in CSV mode", option.Name)
		}
		if len(option.Value) != 1 {
			p.Failf(option.Position(), sqlerr.FeatureNotSupported, "COPY %s must be a single one-byte character", option.Name)
			return 0
		}
		return option.Value[0]
	}
	refuse := func() {
		p.Fail(option.Position(), sqlerr.Unsupported("COPY with %s", strings.TrimSpace(strings.ToUpper(option.Name+" "+option.Value))))
	}
	switch option.Name {
	case "format":
		if !format.Binary && !format.CSV && option.Value != "text" {
			p.Failf(option.Position(), sqlerr.InvalidParameterValue, `COPY format "%s" not recognized`, option.Value)
		}
	case "header":
		if format.MatchHeader = strings.EqualFold(option.Value, "match"); format.MatchHeader && !what.in {
			p.Failf(0, sqlerr.FeatureNotSupported, `cannot use "match" with HEADER in COPY TO`)
		}
		format.Header = format.MatchHeader || p.flag(option)
	case "delimiter":
		format.Delimiter = character(false)
	case "quote":
		format.Quote = character(true)
	case "escape":
		format.Escape = character(true)
	case "null":
		format.Null = option.Value
	case "encoding":
		if name := strings.ToLower(option.Value); !slices.Contains([]string{"utf8", "utf-8", "utf_8", "unicode"}, name) {
			refuse()
		}
	case "freeze":
		// Rows never need freezing, so every COPY has what this asks for.
		p.flag(option)
	case "force_quote":
		format.ForceQuote = p.forced(format, option, what)
	case "force_null":
		format.ForceNull = p.forced(format, option, what)
	case "force_not_null":
		format.ForceNotNull = p.forced(format, option, what)
	case "default", "on_error", "log_verbosity":
		refuse()
	default:
		p.Failf(option.Position(), sqlerr.SyntaxError, `option "%s" not recognized`, option.Name)
	}
}

// forced says for each field whether a FORCE option names it.
func (p *planner) forced(format *types.CopyFormat, option ast.Option, what copied) []bool {
	words, direction := strings.ReplaceAll(option.Name, "_", " "), "FROM"
	if option.Name == "force_quote" {
		direction = "TO"
	}
	switch {
	case option.Columns == nil && option.Value != "*":
		p.Failf(option.Position(), sqlerr.InvalidParameterValue, `argument to option "%s" must be a list of column names`, option.Name)
	case !format.CSV:
		p.Failf(0, sqlerr.FeatureNotSupported, "COPY %s available only in CSV mode", words)
	case what.in != (direction == "FROM"):
		p.Failf(0, sqlerr.FeatureNotSupported, "COPY %s only available using COPY %s", words, direction)
	}
	named := slices.Repeat([]bool{option.Columns == nil}, len(what.fields))
	for _, name := range option.Columns {
		switch i := slices.Index(what.fields, name); {
		case i >= 0:
			named[i] = true
		case what.table != nil && what.table.Ordinal(name) >= 0:
			p.Failf(0, sqlerr.InvalidColumnReference, `%s column "%s" not referenced by COPY`, strings.ToUpper(option.Name), name)
		default:
			p.Failf(0, sqlerr.UndefinedColumn, `column "%s" does not exist`, name)
		}
	}
	return named
}

// copyTo leaves a table's generated columns out, so that COPY FROM can read its output.
func (p *planner) copyTo(s *ast.CopyTo) Statement {
	rows := s.Rows
	if s.Whole != nil {
		if table := p.Object(*s.Whole); table != nil && len(p.generatedColumns(table)) > 0 {
			block := &ast.Select{From: []ast.TableExpr{&ast.Table{Name: *s.Whole}}}
			for ordinal, column := range table.Columns {
				if !p.isGenerated(table, ordinal) {
					block.Targets = append(block.Targets, ast.Target{Expr: &ast.ColumnRef{Name: column.Name}})
				}
			}
			rows = &ast.Read{Query: &ast.Query{Body: block}}
		}
	}
	result, what := &CopyTo{Rows: p.statement(rows)}, copied{}
	var columns []types.Column
	switch planned := result.Rows.(type) {
	case *Query:
		columns = planned.Columns
	case *Subscribe:
		columns = planned.Result()
	}
	for _, column := range columns {
		what.fields = append(what.fields, column.Name)
	}
	result.Format = p.copyFormat(s.Options, what)
	return result
}
