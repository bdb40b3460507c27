package delta

import (
	"context"
	"encoding/json"
	"errors"
	"io/fs"
	"math"
	"regexp"
	"strconv"

	"github.com/freshet-db/freshet/internal/objects"
	"github.com/freshet-db/freshet/sql/sqlerr"
)

// Latest asks for a table's last version.
const Latest = math.MaxInt64

const hintName = logDirectory + "_last_checkpoint"

// hint is the contents of _last_checkpoint.
type hint struct {
	Version int64 `json:"version"`
	Size    int64 `json:"size"`
}

// segment is the part of the log that makes one version: a checkpoint, and the commits after it.
type segment struct {
	// checkpointed is the checkpoint's version, or -1 for none.
	checkpointed int64
	checkpoint   []string
	version      int64
}

// logFile matches a commit, or a checkpoint that is classic, in parts, or named by a UUID.
var logFile = regexp.MustCompile(`^` + logDirectory + `(\d{20})\.(?:(json)|checkpoint\.(?:parquet|\d{10}\.(\d{10})\.parquet|[0-9a-fA-F-]{36}\.(?:json|parquet)))$`)

// findSegment lists the log from its last known checkpoint, or whole if that is of no use.
func (t *Table) findSegment(ctx context.Context, version int64) (segment, error) {
	text, err := objects.Read(ctx, t.Store, hintName)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return segment{}, storeError(err)
	}
	var last hint
	if json.Unmarshal(text, &last) == nil && last.Version > 0 && last.Version <= version {
		listed, err := t.List(ctx, logDirectory, versionPrefix(last.Version))
		if err != nil {
			return segment{}, err
		}
		if s, err := t.segmentOf(listed, version); err == nil {
			return s, nil
		}
	}
	listed, err := t.List(ctx, logDirectory, "")
	if err != nil {
		return segment{}, err
	}
	return t.segmentOf(listed, version)
}

// segmentOf picks from files that are in the order of their names.
func (t *Table) segmentOf(listed []objects.Info, wanted int64) (segment, error) {
	s, exists := segment{checkpointed: -1, version: -1}, false
	commits, parts := map[int64]bool{}, map[[2]int64][]string{}
	for _, file := range listed {
		match := logFile.FindStringSubmatch(file.Name)
		if match == nil {
			continue
		}
		exists = true
		version, err := strconv.ParseInt(match[1], 10, 64)
		if err != nil || version > wanted || version == Latest {
			break
		}
		switch count, _ := strconv.ParseInt(match[3], 10, 64); {
		case match[2] != "":
			commits[version], s.version = true, version
		case file.Size == 0:
		case count == 0:
			s = segment{version, []string{file.Name}, version}
		default:
			key := [2]int64{version, count}
			if parts[key] = append(parts[key], file.Name); int64(len(parts[key])) == count {
				s = segment{version, parts[key], version}
			}
		}
	}
	if !exists {
		return s, noTable{missing{sqlerr.New(sqlerr.UndefinedFile, "there is no Delta table at %s", t.Location).
			WithHint("Give the directory that has _delta_log in it. A sink makes its table with its first commit, which SYNC waits for.")}}
	}
	if wanted != Latest {
		s.version = wanted
	}
	for version := s.checkpointed + 1; version <= max(s.version, 0); version++ {
		if !commits[version] {
			return s, sqlerr.New(sqlerr.UndefinedFile, "the log of %s lacks version %d, and has no checkpoint to take its place", t.Location, version)
		}
	}
	return s, nil
}

type noTable struct{ missing }

// IsNoTable reports whether an error says that the location has no log at all.
func IsNoTable(err error) bool { return errors.As(err, new(noTable)) }

// LastVersion returns the table's last version, from a listing of its log.
func (t *Table) LastVersion(ctx context.Context) (int64, error) {
	s, err := t.findSegment(ctx, Latest)
	return s.version, err
}
