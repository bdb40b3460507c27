package postgres

import (
	"context"
	"slices"

	"github.com/freshet-db/freshet/sources/internal/cdc"
	"github.com/freshet-db/freshet/sql/sqlerr"
)

// A restored database has the slot of its original, so that it can go on where that stopped and leaves no slot behind.

// checkOriginalIsGone keeps a restored database from taking the slot from under a server that is using it.
func (s *session) checkOriginalIsGone(ctx context.Context) error {
	all := slices.Concat(s.group.Tables, s.group.Resting)
	restored := func(t *cdc.Table) bool { return t.Definition.Restored }
	if !slices.ContainsFunc(all, restored) || slices.ContainsFunc(all, func(t *cdc.Table) bool { return !restored(t) && t.Stored != "" }) {
		return nil
	}
	holders, err := s.control.query(ctx, "SELECT FROM pg_replication_slots WHERE slot_name = '"+s.slot+"' AND active")
	if len(holders) == 0 {
		return err
	}
	return sqlerr.New(sqlerr.ObjectInUse, "the replication slot %s is in use, presumably by the server that this one is a backup of; stop that, then RESUME or RESYNC", s.slot)
}

// leaveSlot fails if there is a slot, so that the user hears of it.
func (c *conn) leaveSlot(ctx context.Context, slot string) error {
	found, err := c.query(ctx, "SELECT FROM pg_replication_slots WHERE slot_name = '"+slot+"'")
	if len(found) == 0 {
		return err
	}
	return sqlerr.New(sqlerr.ObjectInUse, "the replication slot %s is left, and is to be dropped only if the server that this one is a backup of is gone for good", slot)
}
