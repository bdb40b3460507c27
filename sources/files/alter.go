package files

import (
	"context"
	"slices"

	"github.com/freshet-db/freshet/sources"
)

// Resyncs implements sources.Resyncer: every file is decoded again, as if it had been edited.
func (Connector) Resyncs() {}

// Alter implements sources.Alterer.
func (Connector) Alter(ctx context.Context, def sources.Definition, changed []string) (resync bool, err error) {
	c, err := configure(def)
	if err == nil && c.pattern.isRemote() {
		_, err = c.origin.list(ctx, nil)
	}
	return slices.ContainsFunc(changed, func(name string) bool {
		return slices.Contains(c.format.options, name) || name == "decompressed_limit" || name == "on_error"
	}), err
}
