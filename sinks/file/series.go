package file

import (
	"cmp"
	"context"
	"encoding/binary"
	"fmt"
	"io"
	"path"
	"strconv"
	"strings"

	"github.com/zeebo/xxh3"

	"github.com/freshet-db/freshet/dataflow/batch"
	"github.com/freshet-db/freshet/internal/objects"
)

// names are those of a sink's parts, which sort as their numbers do. For the
// address out.csv, part 0 is out.csv itself and the others are out_part-NUMBER.csv.
// In a directory, all are part-NUMBER.csv.
type names struct {
	// directory ends in a slash.
	directory, first, prefix, extension string
}

func namesOf(c *config) (n names) {
	if n.directory, n.first = path.Split(c.Address); n.first == "" {
		n.prefix, n.extension = "part-", c.format.extensions[0]
		return n
	}
	n.extension = path.Ext(n.first)
	n.prefix = strings.TrimSuffix(n.first, n.extension) + "_part-"
	return n
}

func (n names) name(number int64) string {
	if number == 0 && n.first != "" {
		return n.first
	}
	return fmt.Sprintf("%s%0*d%s", n.prefix, partDigits, number, n.extension)
}

func (n names) number(name string) (number int64, isPart bool) {
	number, _ = strconv.ParseInt(strings.TrimSuffix(strings.TrimPrefix(name, n.prefix), n.extension), 10, 64)
	return number, number >= 0 && n.name(number) == name
}

// partState is stored as a version byte and three little-endian uint64s, of which format 1 lacks the last.
type partState struct {
	// first is the number of the first part. last is that of the latest, or -1 before the first commit.
	first, last int64
	// digest is the XXH3 of the latest.
	digest uint64
}

const partStateVersion, partDigits = 2, 16

func (s partState) encode() []byte {
	order := binary.LittleEndian
	return order.AppendUint64(order.AppendUint64(order.AppendUint64([]byte{partStateVersion}, uint64(s.first)), uint64(s.last)), s.digest)
}

func decodePartState(state []byte) (s partState, _ error) {
	if len(state) != 17 && len(state) != 25 || state[0] != partStateVersion {
		return s, errState
	}
	if len(state) == 25 {
		s.digest = binary.LittleEndian.Uint64(state[17:])
	}
	s.first, s.last = int64(binary.LittleEndian.Uint64(state[1:])), int64(binary.LittleEndian.Uint64(state[9:]))
	return s, nil
}

// series writes files, one at a time, that appear whole.
type series struct {
	*config
	names
	envelope
	ctx   context.Context
	store objects.Store
	state partState
	// draft and encoder are nil between files.
	draft    draft
	encoder  encoder
	contents xxh3.Hasher
}

func newSeries(ctx context.Context, c *config) (s *series, err error) {
	s = &series{config: c, names: namesOf(c), envelope: newEnvelope(c), ctx: ctx}
	s.store, err = objects.Open(s.directory, c.connection)
	return s, err
}

func openSeries(ctx context.Context, c *config, state []byte) (*series, error) {
	s, err := newSeries(ctx, c)
	if err == nil {
		s.state, err = decodePartState(state)
	}
	if err == nil && s.state.last < 0 {
		// There will be a first part even without rows, so a directory that refuses it fails early.
		err = s.begin()
	}
	return s, err
}

// firstPartState looks at what the destination holds.
func firstPartState(ctx context.Context, c *config) (state partState, err error) {
	state.last = -1
	s, err := newSeries(ctx, c)
	if err != nil {
		return state, err
	}
	listed, err := s.store.List(ctx, strings.TrimSuffix(s.first, s.extension), "")
	if err != nil {
		return state, ioError(err)
	}
	latest := ""
	for _, object := range listed {
		number, isPart := s.number(object.Name)
		isData := object.Size > 0 && (isPart || s.first == "" && !strings.HasPrefix(path.Base(object.Name), "."))
		if isData && c.ifExists == "" {
			return state, errHoldsData(s.directory + object.Name)
		}
		if isData && isPart && c.ifExists == "append" {
			latest, state.first = object.Name, number+1
		}
	}
	if latest == "" {
		return state, nil
	}
	object, err := s.store.Open(ctx, latest)
	if err != nil {
		return state, ioError(err)
	}
	defer object.Close()
	if err := c.format.check(c, object, object.Info().Size); err != nil {
		return state, errCannotAppend(s.directory+latest, err)
	}
	return state, nil
}

// partsAfter returns the numbers of the destination's parts above one, in order.
func (s *series) partsAfter(after int64) (numbers []int64, _ error) {
	listed, err := s.store.List(s.ctx, s.prefix, s.name(after))
	for _, object := range listed {
		if number, isPart := s.number(object.Name); isPart && number > after {
			numbers = append(numbers, number)
		}
	}
	return numbers, ioError(err)
}

// removeAfter deletes the parts above a number, but for the latest.
func (s *series) removeAfter(after int64) error {
	numbers, err := s.partsAfter(after)
	for _, number := range numbers {
		if err == nil && number != s.state.last {
			err = s.store.Delete(s.ctx, s.name(number))
		}
	}
	return ioError(err)
}

func (s *series) begin() error {
	switch {
	case s.draft != nil:
		return nil
	case objects.IsRemote(s.directory):
		s.draft = &remoteDraft{store: s.store}
	default:
		local, err := newLocalDraft(s.directory + s.name(0))
		if err != nil {
			return err
		}
		s.draft = local
	}
	s.contents.Reset()
	s.encoder = s.format.open(s.config, io.MultiWriter(s.draft, &s.contents), false)
	return nil
}

func (s *series) add(rows *batch.Batch) error {
	if err := s.begin(); err != nil {
		return err
	}
	return ioError(s.encoder.Write(rows))
}

// publish makes a part of the rows that were added, even if there are none.
func (s *series) publish(number int64) error {
	err := s.begin()
	if err == nil {
		err = s.encoder.Close()
	}
	if err == nil {
		err = s.draft.publish(s.ctx, s.name(number))
	}
	if err != nil {
		return ioError(err)
	}
	// What is replaced goes only once its successor is there.
	replaces := s.state.last < 0 && s.ifExists == "replace"
	if s.state.last, s.state.digest = number, s.contents.Sum64(); replaces {
		err = s.removeAfter(number)
	}
	return cmp.Or(err, s.Close())
}

func (s *series) Close() (err error) {
	if s.draft != nil {
		err, s.draft, s.encoder = s.draft.Close(), nil, nil
	}
	return ioError(err)
}
