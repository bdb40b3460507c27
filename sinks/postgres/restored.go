package postgres

import (
	"context"

	"github.com/freshet-db/freshet/sinks"
)

// Check implements sinks.Checker.
func (Connector) Check(ctx context.Context, def sinks.Definition, encoded []byte, upTo int64) error {
	stored, err := decodeState(encoded)
	if err != nil {
		return err
	}
	s, err := connect(ctx, def)
	if err != nil {
		return err
	}
	defer s.close()
	if err := s.qualify(); err != nil {
		return err
	}
	exists, err := s.hasProgressTable()
	if err != nil || !exists && !stored.Started {
		return err
	}
	if !exists {
		return s.errRowGone()
	}
	found, err := s.compareProgress(stored)
	if err == nil && found.Delivered > upTo {
		return sinks.MovedOn("the table " + s.table.String())
	}
	return err
}

// Log implements sinks.Logger.
func (Connector) Log(_ context.Context, def sinks.Definition) (*sinks.Log, error) {
	return &sinks.Log{Kind: "postgres", Addresses: []string{def.Address}, Options: sinks.Pick(def.Options, "table", "password")}, nil
}
