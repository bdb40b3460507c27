package clients

import (
	"testing"

	"github.com/freshet-db/freshet/internal/testserver"
)

func TestPsycopgFollowsASubscription(t *testing.T) {
	if got := run(t, freshet(t), testserver.Python(t, "psycopg"), "testdata/psycopg_follows.py"); got != "followed\n" {
		t.Fatalf("got %q", got)
	}
}
