package script

import (
	"cmp"
	"io"
	"os"
	"path/filepath"
	"regexp"
	"strings"

	"github.com/freshet-db/freshet/engine"
	"github.com/freshet-db/freshet/sql/ast"
	"github.com/freshet-db/freshet/sql/sqlerr"
)

// Script is a file of statements, all of which have been parsed.
type Script struct {
	// Dir is where the script's relative paths start.
	Dir string

	name, text string
	// dialect is the one that the script starts in.
	dialect    ast.Dialect
	statements []*statement
}

// CreatesSource reports whether the script has a CREATE SOURCE of a kind, named in lower case.
func (s *Script) CreatesSource(kind string) bool {
	for _, next := range s.statements {
		if create, ok := next.parsed.(*ast.CreateSource); ok && create.Kind == kind {
			return true
		}
	}
	return false
}

type statement struct {
	parsed engine.Statement
	// start is the offset of the first token in the script.
	start         int
	substitutions []substitution
	// data is what follows COPY FROM STDIN.
	data string
}

// substitution is the place of a variable's value in a statement's SQL.
type substitution struct {
	offset, length int
	// replaced is the length of the reference in the script.
	replaced int
}

// scriptOffset converts an offset in the statement's SQL. One inside a value gives the reference.
func (s *statement) scriptOffset(offset int) int {
	shift := s.start
	for _, sub := range s.substitutions {
		if offset < sub.offset+sub.length {
			return shift + min(offset, sub.offset)
		}
		shift += sub.replaced - sub.length
	}
	return shift + offset
}

// Options say how a script is read.
type Options struct {
	// Variables are the values of :name.
	Variables map[string]string
	// Dialect holds until the script sets another. Empty is PostgreSQL's.
	Dialect ast.Dialect
}

// Read parses the script in a file, or for "-" in standard input.
func Read(path string, options Options) (*Script, error) {
	name, read := path, os.ReadFile
	if path == "-" {
		name, read = "<stdin>", func(string) ([]byte, error) { return io.ReadAll(os.Stdin) }
	}
	text, err := read(path)
	if err != nil {
		return nil, err
	}
	return Parse(name, string(text), options)
}

// Parse parses the text of the file with the given name. An error is a *Message.
func Parse(name, text string, options Options) (*Script, error) {
	if !strings.Contains(text, "\n") && strings.HasSuffix(text, "\r") {
		// Its lines end in carriage returns, at which MySQL's comments would not.
		text = strings.ReplaceAll(text, "\r", "\n")
	}
	s := &Script{Dir: filepath.Dir(name), name: name, text: strings.TrimPrefix(text, "\ufeff"), dialect: cmp.Or(options.Dialect, ast.Postgres)}
	scan := scanner{text: s.text, variables: options.Variables, dialect: s.dialect}
	for scan.skipToStatement() {
		next := &statement{start: scan.offset}
		sql, failure := scan.statement(next)
		if failure != nil {
			return nil, s.messageAt(errorSeverity, failure, scan.offset, true)
		}
		parsed, err := engine.ParseDialect(scan.dialect, sql)
		if err != nil {
			return nil, s.message(errorSeverity, sqlerr.From(err), next)
		}
		// A variable's value may hold any number of statements.
		for _, one := range parsed {
			each := *next
			each.parsed = one
			if _, copies := one.(*ast.CopyFrom); copies {
				if each.data, failure = scan.copyData(); failure != nil {
					return nil, s.messageAt(errorSeverity, failure, scan.offset, true)
				}
			}
			s.statements = append(s.statements, &each)
			scan.dialect = s.dialectAfter(one, scan.dialect)
		}
	}
	s.statements = withoutStandIns(s.statements)
	return s, nil
}

// dialectAfter follows SET dialect, since a script is parsed before any of it runs.
func (s *Script) dialectAfter(parsed engine.Statement, current ast.Dialect) ast.Dialect {
	set, ok := parsed.(*ast.Set)
	switch {
	case !ok || set.Name != "dialect" && set.Name != "":
		return current
	case set.Default:
		return s.dialect
	}
	return ast.Dialect(strings.ToLower(set.Value))
}

var variableName = regexp.MustCompile(`^` + namePattern + `$`)

// IsVariableName reports whether a script could refer to a variable of this name.
func IsVariableName(name string) bool { return variableName.MatchString(name) }

// QuoteName returns the SQL for an identifier.
func QuoteName(name string) string { return `"` + strings.ReplaceAll(name, `"`, `""`) + `"` }
