package pgwire

import (
	"errors"
	"fmt"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/freshet-db/freshet/internal/testserver"
)

var (
	oracle      *testserver.PostgresServer
	startOracle = sync.OnceValue(func() (err error) {
		oracle, err = testserver.StartPostgres(false)
		return err
	})
	databases atomic.Int64
)

func TestMain(m *testing.M) {
	if m.Run(); oracle != nil {
		oracle.Stop()
	}
}

// postgres returns the URL of an empty database on the PostgreSQL that all tests share.
func postgres(t *testing.T) string {
	err := startOracle()
	if errors.Is(err, testserver.ErrNotInstalled) {
		return testserver.Postgres(t)
	}
	must(t, err)
	name := fmt.Sprint("test", databases.Add(1))
	_, err = connect(t, oracle.URL).Exec(t.Context(), "CREATE DATABASE "+name)
	must(t, err)
	return strings.Replace(oracle.URL, "/postgres?", "/"+name+"?", 1)
}
