package mysql

import (
	"cmp"
	"context"
	"strings"

	"github.com/freshet-db/freshet/internal/options"
	"github.com/freshet-db/freshet/sources"
	"github.com/freshet-db/freshet/sources/internal/cdc"
	"github.com/freshet-db/freshet/sql/sqlerr"
)

// Connector is the MYSQL source.
type Connector struct{}

func checkOptions(def sources.Definition) *options.Reader {
	r := cdc.CheckOptions(def, "ignore_cascades")
	r.Bool("ignore_cascades", false)
	return r
}

// Resolve implements sources.Connector.
func (Connector) Resolve(ctx context.Context, def sources.Definition, _ string) (sources.Definition, error) {
	def, err := cdc.Prepare(def)
	if err != nil {
		return def, err
	}
	settings, err := sources.ParseSettings(def.Options, def.StaticByDefault)
	if err := cmp.Or(err, checkOptions(def).Err); err != nil {
		return def, err
	}
	a, err := parseAddress(def.Address)
	if err != nil {
		return def, err
	}
	name, err := parseName(cmp.Or(def.Options["table"], quote(def.Name)), a.database)
	if err != nil {
		return def, err
	}
	c, err := dial(ctx, def)
	if err != nil {
		return def, err
	}
	defer c.close()
	server, err := c.server(ctx)
	if err != nil {
		return def, err
	}
	if !settings.Static {
		if err := cmp.Or(server.checkFollowable(), checkMayFollow(ctx, def, server.executed)); err != nil {
			return def, err
		}
	}
	if def.Options["table"] == "" {
		if name, err = c.findTable(ctx, name); err != nil {
			return def, err
		}
	}
	r, err := c.inspect(ctx, name)
	if err != nil {
		return def, err
	}
	def.Options["table"] = r.name.String()
	if def, err = r.layout().Complete(def); err != nil {
		return def, err
	}
	readers, err := r.bind(def, server, settings.Static)
	if err == nil {
		_, err = c.query(ctx, selection(r.name, readers)+" LIMIT 0")
	}
	return def, err
}

// checkMayFollow asks for the binary log, since a privilege may come by way of any role.
func checkMayFollow(ctx context.Context, def sources.Definition, from gtids) error {
	c, err := dial(ctx, def)
	if err != nil {
		return err
	}
	defer c.close()
	// Server id 0 displaces no replica.
	if err = c.requestLog(ctx, 0, from); err == nil {
		_, err = c.receiveEvent()
	}
	if err != nil && sqlerr.From(err).Code == sqlerr.InsufficientPrivilege {
		return sqlerr.From(err).WithHint("Following changes needs GRANT REPLICATION SLAVE ON *.* TO the user.")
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

// Upstream implements sources.Sharer. A server has one log for all its databases.
func (Connector) Upstream(def sources.Definition) string {
	a, _ := parseAddress(def.Address) // Resolve has accepted it.
	return a.user + "@" + strings.ToLower(a.hostPort)
}

// Release implements sources.Sharer: nothing is made upstream.
func (Connector) Release(context.Context, sources.Definition) error { return nil }

// Resyncs implements sources.Resyncer.
func (Connector) Resyncs() {}

// Alter implements sources.Alterer.
func (Connector) Alter(_ context.Context, def sources.Definition, changed []string) (resync bool, err error) {
	r := checkOptions(def)
	r.Fixed(changed, "table")
	return false, r.Err
}
