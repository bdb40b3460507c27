package cdc

import (
	"context"
	"testing"
)

func TestQueueStopsReadingWhenFull(t *testing.T) {
	const size = 1 << 16
	q, received := newQueue(), 0
	ended, cancel := context.WithCancel(t.Context())
	cancel()
	// With its context over, fill returns where it would wait.
	for range 2 {
		_ = q.fill(ended, func() ([]byte, error) {
			if received++; received > 1000 {
				t.Fatal("the queue keeps growing")
			}
			return make([]byte, size), nil
		})
		if taken := len(q.take()); taken != queueBytes/size {
			t.Fatalf("it held %d messages", taken)
		}
	}
}
