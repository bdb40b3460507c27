package sqllogictest

import (
	"fmt"
	"regexp"
)

// dialect holds what differs between the two kinds of server.
type dialect struct {
	// names are those that it answers to in skipif and onlyif.
	names []string
	// view is the kind of view that follows its inputs.
	view string
	// listings gives, for each kind of object, a query for the names.
	listings map[string]string
	// foreignKeys has a session leave them unchecked.
	foreignKeys switchSetting
}

type switchSetting struct{ name, off string }

const tableKind = "TABLE"

var (
	freshet = &dialect{
		names: []string{"postgresql", "freshet"},
		view:  "MATERIALIZED VIEW",
		listings: map[string]string{
			tableKind: "SHOW TABLES", "VIEW": "SHOW VIEWS", "MATERIALIZED VIEW": "SHOW MATERIALIZED VIEWS",
			"SOURCE": "SHOW SOURCES", "SINK": "SHOW SINKS", "INDEX": "SHOW INDEXES",
			"SEQUENCE": "SHOW SEQUENCES", "FUNCTION": "SHOW FUNCTIONS", "TYPE": "SHOW TYPES",
		},
		foreignKeys: switchSetting{"foreign_key_checks", "off"},
	}
	postgres = &dialect{
		names: []string{"postgresql"},
		view:  "VIEW",
		listings: map[string]string{
			tableKind: fmt.Sprintf(listRelations, 'r'), "VIEW": fmt.Sprintf(listRelations, 'v'),
		},
		foreignKeys: switchSetting{"session_replication_role", "replica"},
	}
)

const listRelations = "SELECT relname FROM pg_class WHERE relkind = '%c' AND relnamespace = to_regnamespace('public')"

// plainViews turns statements about materialized views into ones about plain
// views, which in PostgreSQL are the kind that is always up to date.
var plainViews = []struct {
	pattern     *regexp.Regexp
	replacement string
}{
	{regexp.MustCompile(`(?is)^(\s*CREATE\s+MATERIALIZED\s[^;]*?)WITH\s*\(\s*retain\s*=\s*'[^']*'\s*\)`), "$1"},
	{regexp.MustCompile(`(?is)^\s*CREATE\s+MATERIALIZED\s+VIEW\s+IF\s+NOT\s+EXISTS\s(.*?)[\s;]*$`),
		"DO $$view$$ BEGIN CREATE VIEW $1\n; EXCEPTION WHEN duplicate_table THEN NULL; END $$view$$"},
	{regexp.MustCompile(`(?i)((?:^|;)\s*(?:CREATE(?:\s+OR\s+REPLACE)?|DROP))\s+MATERIALIZED\s+VIEW\b`), "$1 VIEW"},
	{regexp.MustCompile(`(?i)(^|;)\s*REFRESH\s+MATERIALIZED\s+VIEW\s+([^;\s]+)`), "$1 SELECT FROM $2 LIMIT 0"},
}

func withPlainViews(sql string) string {
	for _, rule := range plainViews {
		sql = rule.pattern.ReplaceAllString(sql, rule.replacement)
	}
	return sql
}
