package postgres

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/freshet-db/freshet/internal/pgclient"
	"github.com/freshet-db/freshet/sources"
	"github.com/freshet-db/freshet/sql/sqlerr"
)

// publication is the set of tables whose changes a slot sends.
type publication struct {
	name string
	// own says that Freshet makes it, keeps it equal to its sources and drops it. It never changes another.
	own bool
}

func publicationOf(def sources.Definition) publication {
	if name := def.Options["publication"]; name != "" {
		return publication{name: name}
	}
	return publication{name: slotName(def), own: true}
}

// checkUsable fails unless the publication sends, or can be made to send, every change to some columns.
func (p publication) checkUsable(r *relation, columns []attribute) error {
	if p.own {
		return p.checkAddable(r)
	}
	name := pgclient.Quote(p.name)
	refuse := func(fault, remedy string) error {
		return sqlerr.New(sqlerr.ObjectNotInPrerequisiteState, "the publication %s %s", name, fault).WithHint("Run upstream: %s.", remedy)
	}
	switch {
	case r.Publication == nil:
		return refuse("does not exist", "CREATE PUBLICATION "+name+" FOR TABLE "+r.Name)
	case !r.Publication.Complete:
		return refuse("leaves out some kinds of change", "ALTER PUBLICATION "+name+" SET (publish = 'insert, update, delete, truncate')")
	}
	senders := r.leaves()
	if r.Publication.ViaRoot {
		senders = r.Parts[:1]
	}
	for _, sender := range senders {
		again := "ALTER PUBLICATION " + name + " ADD TABLE " + r.Name
		if sender.Published == nil {
			return refuse("does not have the table "+sender.Name, again)
		}
		again = "ALTER PUBLICATION " + name + " DROP TABLE " + r.Name + "; " + again
		if sender.Published.Rowfilter != "" {
			return refuse("has only some rows of "+sender.Name, again)
		}
		for _, a := range columns {
			if sent := sender.Published.Attnames; sent != nil && !slices.Contains(sent, a.Name) {
				return refuse(fmt.Sprintf("leaves out the column %q of %s", a.Name, sender.Name), again)
			}
		}
	}
	return nil
}

func (p publication) checkAddable(r *relation) error {
	otherwise := "an administrator can run CREATE PUBLICATION freshet FOR TABLE " + r.Name + ", and the source can say publication = 'freshet'"
	switch root := r.Parts[0]; {
	case root.Listing != "":
		return nil
	case root.Kind == partitioned && (len(root.Identity) == 0 || slices.ContainsFunc(r.Parts, func(p part) bool { return !p.Full && len(p.Identity) == 0 })):
		return sqlerr.New(sqlerr.ObjectNotInPrerequisiteState, "the partitioned table %s has no primary key, so once it is published, updates of each new partition would fail", r.Name).
			WithHint("Give it one. Or, if every partition is to get REPLICA IDENTITY FULL, %s.", otherwise)
	case !r.Owned:
		return sqlerr.New(sqlerr.InsufficientPrivilege, "the user %s cannot publish %s, which it does not own", r.User, r.Name).
			WithHint("Make it a member of the table's owner. Or %s.", otherwise)
	case r.Publication == nil && !r.MayCreate:
		return sqlerr.New(sqlerr.InsufficientPrivilege, "the user %s cannot create a publication", r.User).
			WithHint("Grant it CREATE on the database. Or %s.", otherwise)
	}
	return nil
}

// add makes an own publication have a table. Partitions are sent under their own names, since only then is their TRUNCATE.
func (p publication) add(ctx context.Context, c *conn, r *relation) error {
	if !p.own || r.Parts[0].Listing != "" {
		return nil
	}
	sql := "ALTER PUBLICATION " + p.name + " ADD TABLE ONLY " + r.Name
	if r.Publication == nil {
		sql = "CREATE PUBLICATION " + p.name + "; " + sql
	}
	// It waits for a lock on the table, however long.
	_, err := c.await(ctx, sql)
	return err
}

// remove takes out of an own publication the tables for which a condition on their object id, prrelid, holds.
func (p publication) remove(ctx context.Context, c *conn, condition string) error {
	if !p.own {
		return nil
	}
	listed, err := c.row(ctx, "SELECT string_agg('ONLY ' || prrelid::regclass, ', ') FROM pg_publication_rel JOIN pg_publication p ON p.oid = prpubid WHERE pubname = '"+p.name+"' AND "+condition)
	if err == nil && listed[0] != "" {
		_, err = c.query(ctx, "ALTER PUBLICATION "+p.name+" DROP TABLE "+listed[0])
	}
	return err
}

// keepOnly removes all but some tables.
func (p publication) keepOnly(ctx context.Context, c *conn, names []string) error {
	literals := make([]string, len(names))
	for i, name := range names {
		literals[i] = pgclient.Literal(name)
	}
	return p.remove(ctx, c, "(SELECT format('%I.%I', nspname, relname) FROM pg_class c JOIN pg_namespace n ON n.oid = relnamespace WHERE c.oid = prrelid) NOT IN ("+strings.Join(literals, ", ")+")")
}

func (p publication) drop(ctx context.Context, c *conn) error {
	if !p.own {
		return nil
	}
	// Asking first spares a server that only static sources have read, which may be a standby.
	found, err := c.query(ctx, "SELECT FROM pg_publication WHERE pubname = '"+p.name+"'")
	if len(found) > 0 {
		_, err = c.query(ctx, "DROP PUBLICATION "+p.name)
	}
	return err
}
