package planner

import (
	"slices"
	"strings"

	"github.com/freshet-db/freshet/sql/ast"
	"github.com/freshet-db/freshet/sql/sqlerr"
	"github.com/freshet-db/freshet/sql/types"
)

func (p *planner) copyFrom(s *ast.CopyFrom) Statement {
	table := p.Writable(s.Table, "copy to")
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
	result := &CopyFrom{Write: p.write(table), Fields: fields, Format: p.copyFormat(s.Options)}
	result.Row, result.InOrder = p.completion(table, fields)
	return result
}

func (p *planner) copyFormat(options []ast.Option) types.CopyFormat {
	byName := p.optionsByName(options)
	format := types.CopyFormat{Delimiter: '\t', Quote: '"', Null: `\N`}
	if byName["format"].Value == "csv" {
		format = types.CopyFormat{CSV: true, Delimiter: ',', Quote: '"'}
	}
	for _, option := range options {
		if option.Bare && option.Name != "header" && option.Name != "freeze" {
			p.Failf(option.Position(), sqlerr.SyntaxError, "%s requires a parameter", option.Name)
		}
		p.copyOption(&format, option)
	}
	if format.Escape == 0 {
		format.Escape = format.Quote
	}
	invalid := func(message string, args ...any) { p.Failf(0, sqlerr.InvalidParameterValue, message, args...) }
	switch {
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

func (p *planner) copyOption(format *types.CopyFormat, option ast.Option) {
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
		if option.Value == "binary" {
			refuse()
		} else if option.Value != "csv" && option.Value != "text" {
			p.Failf(option.Position(), sqlerr.InvalidParameterValue, `COPY format "%s" not recognized`, option.Value)
		}
	case "header":
		if strings.EqualFold(option.Value, "match") {
			refuse()
		}
		format.Header = p.flag(option)
	case "delimiter":
		format.Delimiter = character(false)
	case "quote":
		format.Quote = character(true)
	case "escape":
		format.Escape = character(true)
	case "null":
		format.Null = option.Value
	case "encoding":
		if !strings.EqualFold(strings.ReplaceAll(option.Value, "-", ""), "utf8") {
			refuse()
		}
	case "freeze", "default", "on_error", "log_verbosity", "force_quote", "force_null", "force_not_null":
		refuse()
	default:
		p.Failf(option.Position(), sqlerr.SyntaxError, `option "%s" not recognized`, option.Name)
	}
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
	return &CopyTo{Rows: p.statement(rows), Format: p.copyFormat(s.Options)}
}
