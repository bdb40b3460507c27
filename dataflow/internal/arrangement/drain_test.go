package arrangement

import (
	"context"
	"errors"
	"fmt"
	"testing"

	"github.com/freshet-db/freshet/internal/teststore"
)

func TestOneHugeGroupCanBeInterruptedWhileItIsRead(t *testing.T) {
	files := teststore.New()
	var changes, chunk Changes
	for n := range 10_000 {
		changes.Add(Key{}, fmt.Append(nil, n), 1)
	}
	var overflow Overflow
	defer overflow.Release()
	if err := overflow.Take(files, &changes); err != nil {
		t.Fatal(err)
	}
	drain := NewDrain(overflow.Files)
	drain.Interrupted = func() error { return context.Canceled }
	if err := drain.Next(&chunk, 1<<10, nil); !errors.Is(err, context.Canceled) || chunk.Bytes() > 2<<10 {
		t.Errorf("read %d bytes: %v", chunk.Bytes(), err)
	}
}
