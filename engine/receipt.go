package engine

import (
	"context"
	"slices"
)

// Receipt is a note, kept in the data directory, that a statement of a script has taken effect.
// One with an empty Value takes the note of its key away.
type Receipt struct{ Script, Key, Value string }

// Receipts are in the state of freshet.source_errors, which is never dropped.
func receiptPrefix(script string) []byte { return append(append([]byte{stateReceipt}, script...), 0) }

// Receipts returns the values of a script's receipts, by key.
func (e *Engine) Receipts(script string) (map[string]string, error) {
	if err := e.enter(); err != nil {
		return nil, err
	}
	defer e.users.Done()
	prefix, values := receiptPrefix(script), map[string]string{}
	return values, e.store.ScanState(uint32(sourceErrors.ID), prefix, func(key, value []byte) error {
		values[string(key[len(prefix):])] = string(value)
		return nil
	})
}

// WithReceipts calls execute, which runs at most one statement, and stores the receipts
// in the epoch that commits it: its own or its transaction's. A failure or a rollback
// discards them. After a statement that commits no such epoch they get one of their own.
func (s *Session) WithReceipts(ctx context.Context, receipts []Receipt, execute func() error) error {
	before := s.receipts
	if len(receipts) > 0 {
		s.receipts = append(s.receipts, receipts...)
		s.onRollback(func() { s.receipts = slices.Clip(before) })
	}
	if err := execute(); err != nil {
		if s.transaction == nil {
			s.receipts = nil
		}
		return err
	}
	if s.transaction != nil || len(s.receipts) == 0 {
		return nil
	}
	if err := s.engine.enter(); err != nil {
		return err
	}
	defer s.engine.users.Done()
	return s.engine.submit(context.WithoutCancel(ctx), s.storingReceipts(func(*epoch) error { return nil }))
}

// storingReceipts returns a request that does what apply does, and then stores the session's receipts.
func (s *Session) storingReceipts(apply func(*epoch) error) func(*epoch) error {
	if len(s.receipts) == 0 {
		return apply
	}
	return func(ep *epoch) error {
		if err := apply(ep); err != nil {
			return err
		}
		for _, receipt := range s.receipts {
			var value []byte
			if receipt.Value != "" {
				value = []byte(receipt.Value)
			}
			ep.writer().PutState(uint32(sourceErrors.ID), append(receiptPrefix(receipt.Script), receipt.Key...), value)
		}
		s.receipts = nil
		return nil
	}
}
