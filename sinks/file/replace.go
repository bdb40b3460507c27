package file

import (
	"cmp"
	"context"
	"errors"
	"io/fs"
	"strings"
	"time"

	"github.com/zeebo/xxh3"

	"github.com/freshet-db/freshet/dataflow/batch"
	"github.com/freshet-db/freshet/internal/objects"
	"github.com/freshet-db/freshet/sinks"
	"github.com/freshet-db/freshet/sql/sqlerr"
	"github.com/freshet-db/freshet/sql/types"
)

// replacer is a sinks.ReplacingWriter that writes part 0 again with each commit.
type replacer struct {
	*series
	// keys has the hashes of the present file's keys, under ENVELOPE UPSERT.
	keys    map[xxh3.Uint128]struct{}
	key     []byte
	missing bool
}

func openReplacer(ctx context.Context, c *config, state []byte) (sinks.Writer, error) {
	if !objects.IsRemote(c.Address) && !strings.HasSuffix(c.Address, "/") {
		c.Address = throughLink(c.Address)
	}
	s, err := openSeries(ctx, c, state)
	if err != nil {
		return nil, err
	}
	r := &replacer{series: s, keys: map[xxh3.Uint128]struct{}{}}
	if s.state.last >= 0 {
		_, err := s.store.Stat(ctx, s.name(0))
		if r.missing = errors.Is(err, fs.ErrNotExist); err != nil && !r.missing {
			return nil, ioError(err)
		}
	}
	return r, nil
}

func (r *replacer) Missing() bool { return r.missing }

func (r *replacer) Write(epoch int64, b *batch.Batch) error {
	for row := 0; r.Envelope == "upsert" && row < b.Len(); row++ {
		r.key = b.AppendKey(r.key[:0], r.Key, row)
		before := len(r.keys)
		if r.keys[xxh3.Hash128(r.key)] = struct{}{}; len(r.keys) == before || b.Diffs[row] > 1 {
			return r.errDuplicate(b, row)
		}
	}
	return r.wrap(epoch, b, r.add)
}

func (r *replacer) errDuplicate(b *batch.Batch, row int) error {
	var columns, values []string
	for _, i := range r.Key {
		columns = append(columns, r.Columns[i].Name)
		values = append(values, types.FormatValue(r.Columns[i].Type, b.Columns[i].Value(row), cmp.Or(r.Zone, time.UTC)))
	}
	return sqlerr.New(sqlerr.UniqueViolation, "two rows have the key (%s)=(%s)", strings.Join(columns, ", "), strings.Join(values, ", ")).
		WithHint("Make the key unique in the relation, or use ENVELOPE SNAPSHOT, which needs none.")
}

func (r *replacer) Commit() ([]byte, error) {
	r.keys, r.missing = map[xxh3.Uint128]struct{}{}, false
	err := r.publish(0)
	return r.state.encode(), err
}
