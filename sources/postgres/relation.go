package postgres

import (
	"context"
	_ "embed"
	"encoding/json"
	"slices"
	"strings"

	"github.com/freshet-db/freshet/internal/pgclient"
	"github.com/freshet-db/freshet/sources"
	"github.com/freshet-db/freshet/sources/internal/cdc"
	"github.com/freshet-db/freshet/sql/sqlerr"
	"github.com/freshet-db/freshet/sql/types"
)

// relation is what the catalog says of a table now. Names of tables and of the user are quoted for SQL.
type relation struct {
	Name, User       string
	Owned, MayCreate bool
	Columns          []attribute
	// Types has the types in use that are not built in.
	Types map[uint32]definedType
	Keys  []uniqueKey
	// Publication is nil if there is no such publication.
	Publication *struct {
		Version           string
		ViaRoot, Complete bool
	}
	// Parts are the table, then its partitions at every level.
	Parts []part
}

type attribute struct {
	Name      string
	Number    int
	Type      uint32
	Modifier  int32
	Generated bool
	// Version changes with any alteration of the column.
	Version string
}

type uniqueKey struct {
	// OID is that of the constraint, which outlasts REINDEX CONCURRENTLY, or else of the index.
	OID     uint32
	Columns []string
}

type part struct {
	OID, File  uint32
	Name, Kind string
	Logged     bool
	// Joined changes when the part is attached again. Born says that it was created as a partition.
	Joined string
	Born   bool
	// The replica identity is Full, or else the columns of Identity, which may be none.
	Full     bool
	Identity []string
	// Listing identifies the publication's entry for the part itself, if there is one.
	Listing string
	// Published is nil unless changes are sent under this part's name.
	Published *struct {
		Attnames  []string
		Rowfilter string
	}
}

// The values of part.Kind that can be followed.
const (
	ordinary    = "r"
	partitioned = "p"
)

//go:embed inspect.sql
var inspection string

func (c *conn) inspect(ctx context.Context, table, publication string) (*relation, error) {
	ctx, cancel := context.WithTimeout(ctx, c.timeout)
	defer cancel()
	if !c.prepared {
		if _, err := c.query(ctx, "SET jit = off; SET plan_cache_mode = force_generic_plan"); err != nil {
			return nil, err
		}
		if _, err := c.Prepare(ctx, "inspect", inspection, nil); err != nil {
			return nil, explain(err)
		}
		c.prepared = true
	}
	result := c.ExecPrepared(ctx, "inspect", [][]byte{[]byte(table), []byte(publication)}, nil, nil).Read()
	if result.Err != nil {
		return nil, explain(result.Err)
	}
	if len(result.Rows) == 0 {
		return nil, sqlerr.New(sqlerr.UndefinedTable, "the upstream table %s does not exist", table).
			WithHint("Check the database in the URL, and the option table, which takes name or schema.name. A name with capitals needs double quotes.")
	}
	r := &relation{}
	return r, json.Unmarshal(result.Rows[0][0], r)
}

// leaves returns the parts that hold rows.
func (r *relation) leaves() []part {
	return slices.DeleteFunc(slices.Clone(r.Parts), func(p part) bool { return p.Kind == partitioned })
}

// readable leaves out generated columns, which the stream does not have.
func (r *relation) readable(static bool) []attribute {
	return slices.DeleteFunc(slices.Clone(r.Columns), func(a attribute) bool { return a.Generated && !static })
}

func (r *relation) layout(static bool) cdc.Layout {
	l := cdc.Layout{Name: r.Name}
	for _, a := range r.readable(static) {
		l.Columns = append(l.Columns, types.Column{Name: a.Name, Type: r.typeOf(a.Type, a.Modifier)})
	}
	for _, key := range r.Keys {
		// An update or a delete names its row by the replica identity alone.
		if static || !slices.ContainsFunc(r.leaves(), func(p part) bool { return !p.Full && !cdc.Within(key.Columns, p.Identity) }) {
			l.Keys = append(l.Keys, key.Columns)
		}
	}
	return l
}

// selection returns the query for some columns. Tables that merely inherit from this one are no part of it.
func (r *relation) selection(columns []attribute) string {
	names := make([]string, len(columns))
	for i, a := range columns {
		names[i] = pgclient.Quote(a.Name)
	}
	from := " FROM ONLY "
	if r.Parts[0].Kind == partitioned {
		from = " FROM "
	}
	return "SELECT " + strings.Join(names, ", ") + from + r.Name
}

// bind returns the table's column for each of a source's, if the source can read the table.
func (r *relation) bind(def sources.Definition, static bool) (columns []attribute, err error) {
	if !static {
		if err := r.checkFollowable(def); err != nil {
			return nil, err
		}
	}
	places, key, err := r.layout(static).Bind(def)
	if err != nil {
		return nil, err
	}
	readable := r.readable(static)
	for _, place := range places {
		columns = append(columns, readable[place])
	}
	if static {
		return columns, nil
	}
	senders := r.leaves()
	if r.Publication != nil && r.Publication.ViaRoot {
		senders = append(senders, r.Parts[0])
	}
	for _, p := range senders {
		if !p.Full && (!cdc.Within(key, p.Identity) || len(key) == 0 && !strings.EqualFold(def.Options["keep"], "none")) {
			return nil, sqlerr.New(sqlerr.InvalidTableDefinition, "changes to %s name their rows by (%s), which is not the source's key", p.Name, strings.Join(p.Identity, ", ")).
				WithHint("Create the source with these columns, in the upstream's types, or run upstream: ALTER TABLE %s REPLICA IDENTITY FULL.", p.Name)
		}
	}
	return columns, publicationOf(def).checkUsable(r, columns)
}

// unidentified returns a part whose updates and deletes fail while it is published.
func (r *relation) unidentified() (part, bool) {
	for _, p := range r.leaves() {
		if !p.Full && len(p.Identity) == 0 {
			return p, true
		}
	}
	return part{}, false
}

func (r *relation) checkFollowable(def sources.Definition) error {
	for _, p := range r.Parts {
		if p.Kind != ordinary && p.Kind != partitioned || !p.Logged {
			return sqlerr.New(sqlerr.WrongObjectType, "%s is not an ordinary logged table, so PostgreSQL has no stream of its changes", p.Name).
				WithHint("Read it once with mode = 'static'.")
		}
	}
	if p, found := r.unidentified(); found {
		return sqlerr.New(sqlerr.ObjectNotInPrerequisiteState, "the upstream table %s has no replica identity, so publishing it would make its updates and deletes fail", p.Name).
			WithHint("Give it a primary key that is not deferrable, or run upstream: ALTER TABLE %s REPLICA IDENTITY FULL.", p.Name)
	}
	for _, a := range r.Columns {
		if a.Generated && slices.ContainsFunc(def.Columns, func(c types.Column) bool { return c.Name == a.Name }) {
			return sqlerr.New(sqlerr.GeneratedAlways, "the column %q of %s is generated, and PostgreSQL does not send its changes", a.Name, r.Name).
				WithHint("Leave it out of the source, and compute it in a view.")
		}
	}
	return nil
}
