package freshettest_test

import (
	"context"
	"fmt"
	"testing"
	"time"

	"github.com/freshet-db/freshet/freshettest"
)

// printer stands in for a test's *testing.T.
type printer struct{ testing.TB }

func (printer) Helper()                  {}
func (printer) Context() context.Context { return context.Background() }
func (printer) Fatal(args ...any)        { fmt.Println(args...) }

// The second step expects the wrong thing, to show a failure.
func ExampleRun() {
	freshettest.Run(printer{}, freshettest.Scenario{
		Setup: "CREATE TABLE logins (who text, at timestamptz DEFAULT now())",
		Watch: "(SELECT who FROM logins WHERE at > now() - interval '5 minutes')",
		Steps: []freshettest.Step{
			{At: time.Minute, SQL: "INSERT INTO logins VALUES ('root')", Want: []string{"+1 (root)"}},
			{At: 6 * time.Minute, Want: []string{"-1 (admin)"}},
		},
	})
	// Output:
	// step 2, at 6m0s: the stream differs:
	//    missing  -1 (admin)
	// unexpected  -1 (root)
}
