package functions

import (
	"runtime/debug"
	"testing"

	"github.com/freshet-db/freshet/sql/sqlerr"
)

func TestAValueBeyondTheMemoryLimitIsRefusedBeforeItIsMade(t *testing.T) {
	defer debug.SetMemoryLimit(debug.SetMemoryLimit(512 << 20))
	_, repeating := repeat(nil, []byte("x"), 900<<20)
	_, padding := pad(nil, nil, 200<<20, space, true)
	for _, err := range []error{repeating, padding} {
		if err == nil || sqlerr.From(err).Code != sqlerr.OutOfMemory {
			t.Errorf("got %v", err)
		}
	}
}
