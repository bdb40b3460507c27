package engine

import (
	"strings"
	"sync/atomic"
	"testing"

	"github.com/cockroachdb/pebble/v2/vfs"
	"github.com/cockroachdb/pebble/v2/vfs/errorfs"

	"github.com/freshet-db/freshet/sql/sqlerr"
)

func TestAFailingDiskStopsTheEngineAndNotTheProcess(t *testing.T) {
	var failing atomic.Bool
	options := Options{DataDir: "data"}
	options.Testing.FS = errorfs.Wrap(vfs.NewMem(), errorfs.InjectorFunc(func(errorfs.Op) error {
		if failing.Load() {
			return errorfs.ErrInjected
		}
		return nil
	}))
	e := openEngine(t, options)
	c := connect(t, e)
	c.run("CREATE TABLE t (n int); INSERT INTO t VALUES (1)")
	failing.Store(true)
	_, err := c.try(t.Context(), "INSERT INTO t VALUES (2)")
	if err == nil || sqlerr.From(err).Code != sqlerr.IOError || !strings.Contains(err.Error(), "the server has stopped") {
		t.Fatal(err)
	}
	<-e.Done()
	_ = e.Close()
	failing.Store(false)
	connect(t, openEngine(t, options)).expect("SELECT n FROM t", "1")
}
