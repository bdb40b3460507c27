package engine

import (
	"bufio"
	"cmp"
	"encoding/json"
	"io"
	"log/slog"
	"strings"

	"github.com/freshet-db/freshet/dataflow/batch"
	"github.com/freshet-db/freshet/sql/catalog"
	"github.com/freshet-db/freshet/sql/sqlerr"
	"github.com/freshet-db/freshet/sql/types"
	"github.com/freshet-db/freshet/storage"
)

var backupColumns = []types.Column{{Name: "data", Type: types.Of(types.Bytea)}}

// backupRowBytes is the most that a row of BACKUP has.
const backupRowBytes = 256 << 10

// runBackup sends rows whose bytes, joined, are what Restore takes. Its tag has their last epoch.
func (x *execution) runBackup() (string, error) {
	if !x.engine.catalog.Load().IsSuperuser(x.userID()) {
		return "", sqlerr.New(sqlerr.InsufficientPrivilege, "must be superuser to take a backup").WithDetail("A backup has every row, secret and password verifier.")
	}
	if err := x.checkNoTransaction("BACKUP"); err != nil {
		return "", err
	}
	w := bufio.NewWriterSize(backupRows{x, batch.New(types.ColumnTypes(backupColumns))}, backupRowBytes)
	epoch, err := x.engine.store.Backup(w)
	if err != nil {
		return "", err
	}
	return countTag("BACKUP", epoch), w.Flush()
}

type backupRows struct {
	x   *execution
	row *batch.Batch
}

func (b backupRows) Write(data []byte) (n int, err error) {
	for ; n < len(data) && err == nil; n = min(n+backupRowBytes, len(data)) {
		b.row.Reset()
		b.row.AppendValues(1, types.Value{Bytes: string(data[n:min(n+backupRowBytes, len(data))])})
		err = cmp.Or(b.x.ctx.Err(), b.x.client.Rows(b.row))
	}
	return n, err
}

// Restore makes the data directory of options from a backup, with every source and
// sink paused: see restored.go. It returns the statements that resume them.
func Restore(options Options, backup io.Reader) (resumes []string, err error) {
	where := storage.Options{Dir: options.DataDir, FS: options.Testing.FS, Logger: cmp.Or(options.Logger, slog.New(slog.DiscardHandler))}
	err = storage.Restore(where, backup, func(store *storage.Store) (err error) {
		resumes, err = (&Engine{store: store}).pauseRestored()
		return err
	})
	return resumes, err
}

func (e *Engine) pauseRestored() (resumes []string, _ error) {
	last, _, err := e.store.Counters()
	if err != nil {
		return nil, err
	}
	write := e.store.Begin(last)
	err = e.store.Catalog(func(id uint32, encoded []byte) error {
		var record objectRecord
		if err := json.Unmarshal(encoded, &record); err != nil || record.Connector == nil {
			return err
		}
		name := quoteName(record.Name)
		if record.Schema != nil && *record.Schema != catalog.PublicSchema {
			name = quoteName(*record.Schema) + "." + name
		}
		resumes = append(resumes, "ALTER "+strings.ToUpper(string(record.Kind))+" "+name+" RESUME")
		// One that has not gone on since an earlier restore parted from its upstream or destination then.
		if record.Kind == catalog.Source {
			var p sourceProgress
			err := e.loadProgress(catalog.ID(id), &p)
			p.Paused, p.Restored = true, cmp.Or(p.Restored, last)
			write.PutState(id, progressKey, encodeJSON(p))
			return err
		}
		var p sinkProgress
		err := e.loadProgress(catalog.ID(id), &p)
		p.Paused, p.Restored = true, cmp.Or(p.Restored, last)
		write.PutState(id, progressKey, encodeJSON(p))
		return err
	})
	if err != nil {
		write.Abandon()
		return nil, err
	}
	return resumes, write.Commit()
}
