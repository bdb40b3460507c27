package engine

import (
	"maps"
	"slices"
	"strings"
	"sync"

	"github.com/freshet-db/freshet/dataflow/plan"
	"github.com/freshet-db/freshet/engine/internal/pgcatalog"
	"github.com/freshet-db/freshet/sql/catalog"
	"github.com/freshet-db/freshet/sql/types"
)

// introspection is what one statement sees of its session. It implements pgcatalog.Session.
//
// It keeps the roles and settings that it has given, since COMMIT may compute a
// write again after they have changed.
type introspection struct {
	x *execution

	mutex             sync.Mutex
	user, sessionUser *catalog.Object
	settings          map[string]string
	// complete says that settings has every one that there was.
	complete bool
}

func (i *introspection) LookUp(kind types.Kind, text string) (uint32, error) {
	return pgcatalog.LookUp(i, kind, text)
}

func (i *introspection) NameOf(kind types.Kind, oid uint32) string {
	return pgcatalog.NameOf(i, kind, oid)
}

func (i *introspection) Catalog() *catalog.Catalog { return i.x.catalog }

func (i *introspection) SearchPath() []string { return i.x.searchPath }

func (i *introspection) ProcessID() uint32 { return i.x.activity.id }

func (i *introspection) Started() int64 { return i.x.engine.sessions.opened }

func (i *introspection) User() *catalog.Object { return i.keep(&i.user, i.x.User) }

func (i *introspection) SessionUser() *catalog.Object { return i.keep(&i.sessionUser, i.x.SessionUser) }

func (i *introspection) keep(role **catalog.Object, present func() *catalog.Object) *catalog.Object {
	i.mutex.Lock()
	defer i.mutex.Unlock()
	if *role == nil {
		*role = present()
	}
	return *role
}

// keepAll is for a cursor that outlasts its transaction, and so its local settings.
func (i *introspection) keepAll() {
	i.User()
	i.SessionUser()
	for _, name := range slices.AppendSeq(slices.Collect(maps.Keys(settings)), maps.Keys(i.x.settings)) {
		_, _ = i.Setting(name) // It is known.
	}
	i.complete = true
}

func (i *introspection) Setting(name string) (string, error) {
	i.mutex.Lock()
	defer i.mutex.Unlock()
	name = strings.ToLower(name)
	if value, given := i.settings[name]; given {
		return value, nil
	}
	if i.complete {
		return "", unknownSetting(name)
	}
	value, err := i.x.showSetting(name)
	if err != nil {
		return "", err
	}
	if i.settings == nil {
		i.settings = map[string]string{}
	}
	i.settings[name] = value
	return value, nil
}

func (i *introspection) Set(name string, value *string, local bool) error {
	i.mutex.Lock()
	defer i.mutex.Unlock()
	if i.user, i.sessionUser, i.settings, i.complete = nil, nil, nil, false; value == nil {
		return i.x.resetSetting(name, local)
	}
	return i.x.setSetting(name, *value, local)
}

func (i *introspection) LastValue(sequence *catalog.Object) (int64, bool) {
	value, called, err := i.x.counting.State(sequence)
	return value, called && err == nil
}

func (i *introspection) Bytes(id catalog.ID) int64 {
	snapshot := i.x.engine.graph.Snapshot()
	defer snapshot.Release()
	return int64(snapshot.Bytes(plan.ID(id)))
}

func (i *introspection) Settings() (rows []pgcatalog.Row) {
	for _, s := range i.x.listSettings() {
		row := pgcatalog.Row{
			"name": s.name, "setting": s.value, "short_desc": s.about, "vartype": s.kind, "boot_val": s.initial, "reset_val": s.reset,
			"context": "internal", "source": "default", "pending_restart": false,
		}
		if s.unit != "" {
			row["unit"] = s.unit
		}
		if s.changeable {
			row["context"] = "user"
		}
		if s.value != s.reset {
			row["source"] = "session"
		} else if s.value != s.initial {
			row["source"] = "client"
		}
		rows = append(rows, row)
	}
	return rows
}

func (i *introspection) PreparedStatements() (rows []pgcatalog.Row) {
	for name, statement := range i.x.named {
		parameters := []uint32{}
		for j := 0; statement.Prepared != nil && j < len(statement.Prepared.Parameters); j++ {
			parameters = append(parameters, statement.Prepared.Parameters[j].OID())
		}
		if name != "" {
			rows = append(rows, pgcatalog.Row{
				"name": name, "statement": shownText(statement.Prepared, statement.SQL), "prepare_time": timestamp(statement.since),
				"parameter_types": parameters, "from_sql": statement.fromSQL,
			})
		}
	}
	return rows
}

func (i *introspection) Cursors() (rows []pgcatalog.Row) {
	for name, portal := range i.x.portals {
		if name != "" {
			rows = append(rows, pgcatalog.Row{
				"name": name, "statement": shownText(portal.Prepared, portal.SQL), "is_holdable": portal.hold,
				"is_binary": len(portal.Binary) > 0 && portal.Binary[0], "is_scrollable": false, "creation_time": timestamp(portal.since),
			})
		}
	}
	return rows
}
