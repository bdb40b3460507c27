package engine

import (
	"context"
	"strings"
	"sync"
	"time"

	"github.com/freshet-db/freshet/engine/internal/pgcatalog"
	"github.com/freshet-db/freshet/sql/ast"
	"github.com/freshet-db/freshet/sql/catalog"
	"github.com/freshet-db/freshet/sql/credential"
)

// sessionList has the open sessions, for pg_stat_activity.
type sessionList struct {
	// opened is when the engine was, in microseconds since 1970.
	opened int64

	mutex sync.Mutex
	all   map[*activity]bool
	count uint32
}

// activity is what other sessions may read of one. Times are in microseconds since 1970.
type activity struct {
	mutex       sync.Mutex
	id          uint32
	user        *catalog.Object
	application string
	// statement is the one that is running, or else the last.
	statement                                         Statement
	state                                             string
	opened, transactionBegan, statementBegan, changed int64
	// cancel ends the running statement, and terminate the session. Either may be nil.
	cancel    context.CancelCauseFunc
	terminate func()
}

// firstLocalID is that of the first session that no server has given one.
const firstLocalID = 1 << 30

func (l *sessionList) add(s *Session) {
	l.mutex.Lock()
	defer l.mutex.Unlock()
	if l.all == nil {
		l.all = map[*activity]bool{}
	}
	l.count++
	s.activity.id, s.activity.opened = firstLocalID+l.count%firstLocalID, time.Now().UnixMicro()
	s.noteActivity(nil, nil)
	l.all[&s.activity] = true
}

func (l *sessionList) remove(s *Session) {
	l.mutex.Lock()
	defer l.mutex.Unlock()
	delete(l.all, &s.activity)
}

// SetProcessID gives the session the number by which its client knows it, as pg_backend_pid() then does.
func (s *Session) SetProcessID(id uint32) {
	s.activity.mutex.Lock()
	defer s.activity.mutex.Unlock()
	s.activity.id = id
}

// noteActivity says that a statement has begun or, with nil, that none is running.
func (s *Session) noteActivity(running Statement, cancel context.CancelCauseFunc) {
	a, t := &s.activity, s.transaction
	a.mutex.Lock()
	defer a.mutex.Unlock()
	a.user, a.application, a.changed, a.transactionBegan = s.sessionUser, s.settings["application_name"], time.Now().UnixMicro(), 0
	switch a.cancel = cancel; {
	case running != nil:
		a.state, a.statement, a.statementBegan, a.transactionBegan = "active", running, a.changed, a.changed
	case t == nil || t.implicit:
		a.state = "idle"
		return
	case t.failed:
		a.state = "idle in transaction (aborted)"
	default:
		a.state = "idle in transaction"
	}
	if t != nil {
		a.transactionBegan = t.began
	}
}

// Activity shows what a session is doing only to those who have the privileges of its role.
func (i *introspection) Activity() (rows []pgcatalog.Row) {
	l, viewer := &i.x.engine.sessions, i.User().ID
	l.mutex.Lock()
	defer l.mutex.Unlock()
	for a := range l.all {
		a.mutex.Lock()
		row := pgcatalog.Row{
			"datid": pgcatalog.OID(catalog.DatabaseID), "datname": catalog.DatabaseName, "pid": int32(a.id), "usesysid": pgcatalog.OID(a.user.ID),
			"usename": a.user.Name, "application_name": a.application, "query": "<insufficient privilege>",
		}
		if i.Catalog().Inherits(viewer, a.user.ID) {
			row["backend_start"], row["xact_start"], row["query_start"] = timestamp(a.opened), timestamp(a.transactionBegan), timestamp(a.statementBegan)
			row["state_change"], row["state"], row["backend_type"], row["query"] = timestamp(a.changed), a.state, "client backend", ""
			if a.statement != nil {
				row["query"] = withoutSecrets(a.statement, a.statement.Text())
			}
		}
		a.mutex.Unlock()
		rows = append(rows, row)
	}
	return rows
}

// shownText is withoutSecrets for a prepared statement, which is nil if it is empty.
func shownText(p *Prepared, sql string) string {
	if p == nil {
		return sql
	}
	return withoutSecrets(p.Statement, sql)
}

// withoutSecrets gives only the first word of a statement of a kind that could hold a password.
func withoutSecrets(statement Statement, sql string) string {
	switch statement.(type) {
	case *ast.Read, *ast.Insert, *ast.Update, *ast.Delete, *ast.Truncate, *ast.CopyFrom, *ast.CopyTo, *ast.Subscribe,
		*ast.Transaction, *ast.Show, *ast.Execute, *ast.Declare, *ast.Fetch, *ast.CreateTable, *ast.CreateTableAs, *ast.CreateView, *ast.CreateIndex:
		// Only read_files has named arguments that are keys.
		if !strings.Contains(sql, "=>") && !strings.Contains(sql, ":=") || !credential.MayBeIn(sql) {
			return sql
		}
	}
	for word := range strings.FieldsSeq(statement.Text()) {
		return word + " …"
	}
	return ""
}
