package mysql

import (
	"slices"
	"strings"

	my "github.com/pingcap/tidb/pkg/parser/ast"

	"github.com/freshet-db/freshet/sql/ast"
	"github.com/freshet-db/freshet/sql/sqlerr"
)

// ourNames has the settings that we know by another name.
var ourNames = map[string]string{
	"time_zone": "timezone", "max_execution_time": "statement_timeout", "sql_notes": "client_min_messages",
	"tx_isolation": "default_transaction_isolation", "tx_isolation_one_shot": "transaction_isolation",
	"tx_read_only": "transaction_read_only",
}

// otherSyntax are the SQL modes that would have a statement read another way.
var otherSyntax = []string{"ansi", "ansi_quotes", "pipes_as_concat", "no_backslash_escapes", "high_not_precedence", "real_as_float", "pad_char_to_full_length"}

func anyValueOf(string) bool { return true }

// inertSettings have no effect here. Each accepts the values with which MySQL does as we do.
var inertSettings = map[string]func(value string) bool{
	strings.ToLower(my.SetNames): isUnicode, strings.ToLower(my.SetCharset): isUnicode,
	"character_set_client": isUnicode, "character_set_results": isUnicode, "character_set_connection": isUnicode,
	"collation_connection": anyValueOf, "unique_checks": anyValueOf, "sql_log_bin": anyValueOf,
	"gtid_purged": anyValueOf, "note_verbosity": anyValueOf, "group_concat_max_len": anyValueOf,
	"autocommit": func(value string) bool { return value == "1" || value == "on" || value == "true" },
	"sql_mode": func(value string) bool {
		return !slices.ContainsFunc(strings.Split(value, ","), func(mode string) bool { return slices.Contains(otherSyntax, mode) })
	},
}

// settings converts a SET, which may assign several.
func (c *converter) settings(ts tokens) []ast.Statement {
	set, ok := c.grammar(ts).(*my.SetStmt)
	if !ok {
		c.refuse(c.start, c.statementName())
		return nil
	}
	return each(set.Variables, c.setting)
}

func settingName(name string) string {
	if name = strings.ToLower(name); ourNames[name] != "" {
		return ourNames[name]
	}
	return name
}

func (c *converter) setting(n *my.VariableAssignment) ast.Statement {
	set := &ast.Set{Source: c.source, Name: settingName(n.Name)}
	accepts := inertSettings[set.Name]
	variable, _ := n.Value.(*my.VariableExpr)
	switch {
	case !n.IsSystem && accepts == nil:
		return c.save(n.Name, variable)
	case variable != nil && accepts != nil:
		return c.nothing("SET")
	case variable != nil:
		c.refuseIf(variable.IsSystem || n.IsGlobal, c.start, "SET from another setting")
		set.From = "@" + strings.ToLower(variable.Name)
		return set
	}
	c.refuseIf((n.IsGlobal || n.IsInstance) && accepts == nil, c.start, "SET GLOBAL")
	if _, set.Default = n.Value.(*my.DefaultExpr); !set.Default {
		set.Value = c.settingValue(n.Value)
	}
	switch {
	case accepts != nil:
		if !set.Default && !accepts(strings.ToLower(set.Value)) {
			refusal := sqlerr.Unsupported("setting %s to %q", strings.TrimPrefix(set.Name, "set"), set.Value)
			if set.Name == "autocommit" {
				refusal = refusal.WithHint("Use BEGIN and COMMIT, or make the dump without --no-autocommit.")
			}
			c.fail(c.start, refusal)
		}
		return c.nothing("SET")
	case set.Name == "timezone":
		set.Value, set.Default = zoneName(set.Value), set.Default || strings.EqualFold(set.Value, "SYSTEM")
	case strings.EqualFold(n.Name, "sql_notes"):
		set.Value = map[string]string{"0": "warning", "off": "warning", "1": "notice", "on": "notice"}[strings.ToLower(set.Value)]
	case strings.HasSuffix(set.Name, "_isolation"):
		set.Value = strings.ReplaceAll(set.Value, "-", " ")
	}
	return set
}

// save converts SET @name = @@setting.
func (c *converter) save(name string, setting *my.VariableExpr) ast.Statement {
	if setting == nil || !setting.IsSystem || setting.IsGlobal {
		c.refuse(c.start, "a user variable that holds anything but a setting")
		return nil
	}
	if from := settingName(setting.Name); inertSettings[from] == nil {
		return &ast.Set{Source: c.source, Name: "@" + strings.ToLower(name), From: from}
	}
	return c.nothing("SET")
}

func (c *converter) settingValue(node my.ExprNode) string {
	e := c.value(node)
	if isTruthValue(e) {
		e = e.(*ast.Cast).Arg
	}
	switch value := e.(type) {
	case *ast.Literal:
		return value.Text
	case *ast.ColumnRef:
		return value.Name
	}
	c.refuse(c.start, "SET to an expression")
	return ""
}

// zoneName turns an offset such as +02:00 round, as PostgreSQL counts it westward.
func zoneName(name string) string {
	switch {
	case name == "+00:00":
		return "UTC"
	case strings.HasPrefix(name, "+"):
		return "<" + name + ">-" + name[1:]
	case strings.HasPrefix(name, "-"):
		return "<" + name + ">+" + name[1:]
	}
	return name
}
