package postgres

import (
	"cmp"
	"context"
	"fmt"
	"strings"

	"github.com/zeebo/xxh3"

	"github.com/freshet-db/freshet/internal/pgclient"
	"github.com/freshet-db/freshet/sources"
	"github.com/freshet-db/freshet/sources/internal/cdc"
	"github.com/freshet-db/freshet/sql/sqlerr"
)

// Connector is the POSTGRES source.
type Connector struct{}

// Resolve implements sources.Connector. It changes nothing upstream, since its statement may yet be rolled back.
func (Connector) Resolve(ctx context.Context, def sources.Definition, _ string) (sources.Definition, error) {
	def, err := cdc.Prepare(def)
	if err != nil {
		return def, err
	}
	settings, err := sources.ParseSettings(def.Options, def.StaticByDefault)
	if err := cmp.Or(err, cdc.CheckOptions(def, "publication").Err); err != nil {
		return def, err
	}
	name, err := pgclient.ParseTable(cmp.Or(def.Options["table"], pgclient.Quote(def.Name)))
	if err != nil {
		return def, err
	}
	c, err := dial(ctx, def, false)
	if err != nil {
		return def, err
	}
	defer c.close()
	r, err := c.inspect(ctx, name.String(), publicationOf(def).name)
	if err != nil {
		return def, err
	}
	def.Options["table"] = r.Name
	if !settings.Static {
		if err := cmp.Or(checkServer(ctx, c, def), r.checkFollowable(def)); err != nil {
			return def, err
		}
	}
	if def, err = r.layout(settings.Static).Complete(def); err != nil {
		return def, err
	}
	columns, err := r.bind(def, settings.Static)
	if err != nil {
		return def, err
	}
	_, err = c.query(ctx, "SET row_security = off; "+r.selection(columns)+" LIMIT 0")
	if err != nil && sqlerr.From(err).Code == sqlerr.InsufficientPrivilege {
		return def, sqlerr.From(err).WithHint("The user must see every row: GRANT SELECT ON %s TO %s, and if the table has row security, ALTER ROLE %[2]s BYPASSRLS.", r.Name, r.User)
	}
	return def, err
}

// checkServer explains why a server cannot be followed.
func checkServer(ctx context.Context, c *conn, def sources.Definition) error {
	row, err := c.row(ctx, "SELECT current_setting('wal_level'), pg_is_in_recovery(), quote_ident(current_user)")
	switch {
	case err != nil:
		return err
	case row[0] != "logical":
		return sqlerr.New(sqlerr.ObjectNotInPrerequisiteState, "PostgreSQL's wal_level is %s, and following changes needs logical", row[0]).
			WithHint("Run ALTER SYSTEM SET wal_level = logical there and restart it, or read the table once with mode = 'static'.")
	case row[1] == "t":
		return sqlerr.New(sqlerr.ObjectNotInPrerequisiteState, "the PostgreSQL server is a standby").
			WithHint("Name the primary, or read the table once with mode = 'static'.")
	}
	replication, err := dial(ctx, def, true)
	if err == nil {
		replication.close()
	} else if sqlerr.From(err).Code == sqlerr.InsufficientPrivilege {
		return sqlerr.From(err).WithHint("Following changes needs ALTER ROLE %s REPLICATION.", row[2])
	}
	return err
}

// Run implements sources.Connector. The engine calls RunShared instead.
func (c Connector) Run(ctx context.Context, def sources.Definition, settings sources.Settings, host sources.Host) error {
	return cdc.RunAlone(ctx, c, sources.Member{Definition: def, Settings: settings, Host: host})
}

// RunShared implements sources.Sharer.
func (Connector) RunShared(ctx context.Context, members []sources.Member) error {
	return cdc.Run(ctx, members, read)
}

// Upstream implements sources.Sharer. One stream has one user, and a publication
// that is named later could not decode what the slot holds from before it was made.
func (Connector) Upstream(def sources.Definition) string {
	user := ""
	if config, err := pgclient.Config(def.Address, ""); err == nil {
		user = config.User
	}
	return strings.Join([]string{pgclient.Database(def.Address), user, def.Options["publication"]}, "\x00")
}

// slotName is also that of the publication that Freshet makes. It must stay the same in every version.
func slotName(def sources.Definition) string {
	return fmt.Sprintf("freshet_%s_%08x", def.Database, uint32(xxh3.HashString(Connector{}.Upstream(def))))
}

// Release implements sources.Sharer.
func (Connector) Release(ctx context.Context, def sources.Definition) error {
	c, err := dial(ctx, def, false)
	if err == nil {
		defer c.close()
		if def.Restored {
			err = c.leaveSlot(ctx, slotName(def))
		} else {
			err = cmp.Or(c.dropSlot(ctx, slotName(def)), publicationOf(def).drop(ctx, c))
		}
	}
	if err != nil {
		return sqlerr.From(err).WithHint("A slot that is left makes PostgreSQL keep its log for ever. Run there: SELECT pg_drop_replication_slot('%s'); DROP PUBLICATION IF EXISTS %[1]s;", slotName(def))
	}
	return nil
}

// Resyncs implements sources.Resyncer.
func (Connector) Resyncs() {}

// Alter implements sources.Alterer.
func (Connector) Alter(_ context.Context, def sources.Definition, changed []string) (resync bool, err error) {
	r := cdc.CheckOptions(def, "publication")
	r.Fixed(changed, "table", "publication")
	return false, r.Err
}
