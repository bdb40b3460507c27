package sqllogictest

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"unicode/utf8"
)

// object is something in a database's catalog. Its kind is as DROP spells it.
type object struct{ kind, name string }

// inventory knows which objects a script has created: those that appeared
// during one of its statements which names them.
type inventory struct {
	listings map[string]string
	present  map[object]bool
	// created has the SQL that made each of the script's objects.
	created map[object]string
	// unlisted has the definitions that were sent since the last refresh.
	unlisted string
}

// note is told of each statement before it is sent.
func (v *inventory) note(sql string) {
	if mentions(sql, "create") || mentions(sql, "drop") || mentions(sql, "alter") {
		v.unlisted += sql + "\n"
	}
}

// refresh lists the objects. It must not run inside a transaction.
func (v *inventory) refresh(ctx context.Context, conn connection) error {
	present := map[object]bool{}
	for kind, listing := range v.listings {
		result, err := conn.exec(ctx, listing)
		if err != nil {
			return fmt.Errorf("cannot list what the database holds: %w", err)
		}
		for _, values := range result.Rows {
			found := object{kind, string(values[0])}
			if present[found] = true; !v.present[found] && mentions(v.unlisted, found.name) {
				v.created[found] = v.unlisted
			}
		}
	}
	maps.DeleteFunc(v.created, func(o object, _ string) bool { return !present[o] })
	v.present, v.unlisted = present, ""
	return nil
}

// checkApart refuses a script that could read or change what is already there.
func (v *inventory) checkApart(script *Script) error {
	for o := range v.present {
		for _, record := range script.Records {
			if mentions(record.SQL, o.name) {
				return fmt.Errorf("line %d names %s %q, which the server already has; use a server without it, or leave out the URL",
					record.Line, strings.ToLower(o.kind), o.name)
			}
		}
	}
	return nil
}

// tablesUnder returns the script's tables that sql names, or reads through views.
func (v *inventory) tablesUnder(sql string) (tables []string) {
	seen := map[object]bool{}
	for texts := []string{sql}; len(texts) > 0; texts = texts[1:] {
		for o, definition := range v.created {
			if seen[o] || !mentions(texts[0], o.name) {
				continue
			}
			if seen[o] = true; o.kind == tableKind {
				tables = append(tables, o.name)
			} else {
				texts = append(texts, definition)
			}
		}
	}
	slices.Sort(tables)
	return tables
}

// dropCreated drops the script's objects, in as many passes as their dependencies
// need. It never cascades, since someone else may have built on them.
func (v *inventory) dropCreated(ctx context.Context, conn connection) error {
	for {
		var failures []error
		before := len(v.created)
		for o := range v.created {
			if _, err := conn.exec(ctx, "DROP "+o.kind+" IF EXISTS "+quoteName(o.name)); err != nil {
				failures = append(failures, err)
			} else {
				delete(v.created, o)
			}
		}
		if len(v.created) == before {
			return errors.Join(failures...)
		}
	}
}

// mentions reports whether name stands in sql as a whole word, in any case. It
// errs toward yes: the word may be a column's name, or inside a string.
func mentions(sql, name string) bool {
	sql, name = strings.ToLower(sql), strings.ToLower(strings.ReplaceAll(name, `"`, `""`))
	inWord := func(i int) bool {
		return i >= 0 && i < len(sql) &&
			(sql[i] == '_' || sql[i] >= 'a' && sql[i] <= 'z' || sql[i] >= '0' && sql[i] <= '9' || sql[i] >= utf8.RuneSelf)
	}
	for start := 0; start < len(sql); start++ {
		skip := strings.Index(sql[start:], name)
		if skip < 0 {
			break
		}
		if start += skip; !inWord(start-1) && !inWord(start+len(name)) {
			return true
		}
	}
	return false
}
