package delta

import (
	"context"
	"encoding/json"
	"path"
	"slices"
	"strings"

	"github.com/freshet-db/freshet/internal/parquet"
	"github.com/freshet-db/freshet/sql/types"
)

// checkpointColumns are the actions that are read from a checkpoint.
var checkpointColumns = []string{"protocol", "metaData", "txn", "add", "remove", "sidecar"}

// loadCheckpoint fills an empty snapshot.
func (s *Snapshot) loadCheckpoint(ctx context.Context, segment segment) error {
	names := slices.Clone(segment.checkpoint)
	for i := 0; i < len(names); i++ {
		anchor, err := s.readCheckpointFile(ctx, names[i], func(action Action) error {
			if action.Sidecar == nil || i >= len(segment.checkpoint) {
				return s.take(action)
			}
			name, err := s.table.Name(logDirectory + "_sidecars/" + path.Base(action.Sidecar.Path))
			names = append(names, name)
			return err
		})
		if err != nil {
			return err
		}
		if i == 0 {
			s.Anchor = anchor
		}
	}
	s.Version, s.Checkpointed = segment.checkpointed, segment.checkpointed
	return nil
}

func (s *Snapshot) readCheckpointFile(ctx context.Context, name string, visit func(Action) error) (Anchor, error) {
	if strings.HasSuffix(name, ".json") {
		return s.table.readLines(ctx, name, visit)
	}
	var selections []parquet.Selection
	return s.table.readParquet(ctx, name, 0, func(file *parquet.File) ([]parquet.Selection, error) {
		for _, field := range file.Fields {
			if !slices.Contains(checkpointColumns, field.Name) || field.Name == "remove" && s.Tombstones == nil {
				continue
			}
			field.Fields = slices.DeleteFunc(field.Fields, func(member *parquet.Field) bool {
				return strings.HasSuffix(member.Name, "_parsed") || member.Name == "stats" && s.Tombstones == nil
			})
			selections = append(selections, parquet.Selection{Field: field, Type: types.Of(types.JSON)})
		}
		return selections, nil
	}, func(chunk *parquet.Chunk) (bool, error) {
		if len(chunk.Faults) > 0 {
			return false, s.table.damaged(name, chunk.Faults[0].Err)
		}
		var line []byte
		for i, selection := range selections {
			column := &chunk.Rows.Columns[i]
			for row := range column.Len() {
				if column.IsNull(row) {
					continue
				}
				var action Action
				line = append(append(append(line[:0], `{"`+selection.Field.Name+`":`...), column.Bytes(row)...), '}')
				if err := json.Unmarshal(line, &action); err != nil {
					return false, s.table.damaged(name, err)
				}
				if err := visit(action); err != nil {
					return false, err
				}
			}
		}
		return true, nil
	})
}
