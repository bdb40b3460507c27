package ast

import (
	"cmp"

	"github.com/freshet-db/freshet/sql/sqlerr"
)

// Statement is one parsed statement.
type Statement interface {
	// Text returns the statement as typed, without its semicolon.
	Text() string
	// Dialect returns the dialect of Text.
	Dialect() Dialect
	source() *Source
}

// Source is embedded by every statement.
type Source struct {
	SQL     string
	dialect Dialect
	caveats []*sqlerr.Error
}

// Text implements Statement.
func (s Source) Text() string { return s.SQL }

// Dialect implements Statement.
func (s Source) Dialect() Dialect { return cmp.Or(s.dialect, Postgres) }

func (s *Source) source() *Source { return s }

// Dialect names a parser.
type Dialect string

// The dialects.
const (
	Postgres Dialect = "postgres"
	MySQL    Dialect = "mysql"
)

// MarkDialect records which parser has just made a statement.
func MarkDialect(statement Statement, dialect Dialect) { statement.source().dialect = dialect }

// SetCaveats records the clauses of a definition that were accepted without their effect.
func SetCaveats(statement Statement, caveats []*sqlerr.Error) { statement.source().caveats = caveats }

// Caveats returns what SetCaveats was given.
func Caveats(statement Statement) []*sqlerr.Error { return statement.source().caveats }

// Name is the possibly qualified name of an object.
type Name struct {
	Schema, Name string
	// Position is the 1-based byte offset in the parsed text.
	Position int
}

// String returns the name as messages show it.
func (n Name) String() string {
	if n.Schema == "" {
		return n.Name
	}
	return n.Schema + "." + n.Name
}

// ObjectKind is a kind of object in lower case, as the catalog names it:
// "table", "source", "view", "materialized view", "index", "sink", "sequence",
// "schema", "function" or "type".
type ObjectKind string

// Command is a statement that needs no plan. They are the types here, in cursor.go and in transaction.go.
type Command interface {
	Statement
	command()
}

// Nothing is a statement that has nothing to do here but answer with its tag.
type Nothing struct {
	Source
	Tag string
}

// Set is SET name TO value, SET TIME ZONE, or RESET.
type Set struct {
	Source
	// Name is in lower case. It is empty for RESET ALL.
	Name string
	// Value joins a list with ", ".
	Value string
	// From, if set, names the setting to copy in place of Value. In MySQL's dialect
	// Name or From may be a variable, such as @saved, that keeps one for later.
	From string
	// Default is set by TO DEFAULT and by RESET.
	Default bool
	Reset   bool
	// Local limits the change to the transaction.
	Local bool
}

// Show is SHOW of a setting, whose Name is in lower case, or of "all".
type Show struct {
	Source
	Name string
}

// ShowObjects is SHOW TABLES and its kin.
type ShowObjects struct {
	Source
	Kind ObjectKind
}

// ShowCreate is SHOW CREATE kind name.
type ShowCreate struct {
	Source
	Kind ObjectKind
	Name Name
}

// Backup is BACKUP.
type Backup struct{ Source }

// Sync is SYNC, or SYNC SOURCE if Name is set.
type Sync struct {
	Source
	Name *Name
}

// AlterConnector is ALTER SOURCE or SINK, other than for its owner.
type AlterConnector struct {
	Source
	Kind   ObjectKind
	Name   Name
	Action ConnectorAction
	// Options are those of SetOptions.
	Options []Option
}

// ConnectorAction is the keyword of an AlterConnector.
type ConnectorAction string

// The actions.
const (
	Pause      ConnectorAction = "PAUSE"
	Resume     ConnectorAction = "RESUME"
	Resync     ConnectorAction = "RESYNC"
	SetOptions ConnectorAction = "SET"
)

// Refresh is REFRESH MATERIALIZED VIEW.
type Refresh struct {
	Source
	Name Name
}

// Checkpoint is CHECKPOINT.
type Checkpoint struct{ Source }

// Prepare is PREPARE name AS.
type Prepare struct {
	Source
	Name       string
	Parameters []TypeName
	Statement  Statement
}

// Execute runs a prepared statement.
type Execute struct {
	Source
	Name      string
	Arguments []Expr
}

// Discard is DISCARD.
type Discard struct {
	Source
	What Discarded
}

// Discarded is what a Discard drops, as its command tag has it.
type Discarded string

// What can be discarded.
const (
	DiscardAll       Discarded = "ALL"
	DiscardPlans     Discarded = "PLANS"
	DiscardSequences Discarded = "SEQUENCES"
	DiscardTemporary Discarded = "TEMP"
)

// Deallocate drops a prepared statement, or all of them if Name is empty.
type Deallocate struct {
	Source
	Name string
}

func (*Nothing) command()        {}
func (*Set) command()            {}
func (*Show) command()           {}
func (*ShowObjects) command()    {}
func (*ShowCreate) command()     {}
func (*Backup) command()         {}
func (*Sync) command()           {}
func (*AlterConnector) command() {}
func (*Refresh) command()        {}
func (*Checkpoint) command()     {}
func (*Prepare) command()        {}
func (*Execute) command()        {}
func (*Discard) command()        {}
func (*Deallocate) command()     {}
