package planner

import (
	"strings"

	"github.com/freshet-db/freshet/sql/ast"
	"github.com/freshet-db/freshet/sql/sqlerr"
	"github.com/freshet-db/freshet/sql/types"
)

// optionsByName indexes options, none of which may be given twice.
func (p *planner) optionsByName(options []ast.Option) map[string]ast.Option {
	byName := make(map[string]ast.Option, len(options))
	for _, option := range options {
		if _, twice := byName[option.Name]; twice {
			p.Fail(option.Position(), sqlerr.New(sqlerr.SyntaxError, "conflicting or redundant options").
				WithDetail(`Option "%s" is given more than once.`, option.Name))
		}
		byName[option.Name] = option
	}
	return byName
}

func (p *planner) unknownOption(option ast.Option, statement string, known ...string) {
	p.Fail(option.Position(), sqlerr.New(sqlerr.InvalidParameterValue, `%s has no option "%s"`, statement, option.Name).
		WithHint("It takes: %s.", strings.Join(known, ", ")))
}

// flag reads a boolean option, which is true if it has no value.
func (p *planner) flag(option ast.Option) bool {
	if option.Bare {
		return true
	}
	value, err := types.ParseValue(types.Of(types.Bool), option.Value, p.options.Zone)
	if err != nil {
		p.Failf(option.Position(), sqlerr.SyntaxError, "%s requires a Boolean value", option.Name)
	}
	return value.Word != 0
}

// count reads an option that is a positive value of an integer kind.
func (p *planner) count(option ast.Option, kind types.Kind) int64 {
	value, err := types.ParseValue(types.Of(kind), option.Value, p.options.Zone)
	if err != nil || value.Word <= 0 {
		p.Fail(option.Position(), sqlerr.New(sqlerr.InvalidParameterValue, `invalid value for option "%s": "%s"`, option.Name, option.Value).
			WithHint("Give a positive %s.", kind))
	}
	return value.Word
}
