package delta

import (
	"bytes"
	"encoding/json"
	"errors"
	"io"
)

// Action is one entry of the log. One field is set, or none for an action that
// does not bear on the table's rows.
type Action struct {
	Info        *CommitInfo  `json:"commitInfo,omitempty"`
	Protocol    *Protocol    `json:"protocol,omitempty"`
	Metadata    *Metadata    `json:"metaData,omitempty"`
	Transaction *Transaction `json:"txn,omitempty"`
	Add         *Add         `json:"add,omitempty"`
	Remove      *Remove      `json:"remove,omitempty"`
	Sidecar     *Sidecar     `json:"sidecar,omitempty"`
}

// CommitInfo describes a commit for a table's history. It is only written.
type CommitInfo struct {
	Timestamp  int64             `json:"timestamp"`
	Operation  string            `json:"operation"`
	Parameters map[string]string `json:"operationParameters"`
	Engine     string            `json:"engineInfo"`
}

// UnmarshalJSON reads nothing, because writers may put any JSON there.
func (*CommitInfo) UnmarshalJSON([]byte) error { return nil }

// Metadata is a table's identity, schema and properties.
type Metadata struct {
	ID               string            `json:"id" parquet:"id"`
	Name             string            `json:"name,omitempty" parquet:"name,optional"`
	Description      string            `json:"description,omitempty" parquet:"description,optional"`
	Format           Format            `json:"format" parquet:"format"`
	SchemaString     string            `json:"schemaString" parquet:"schemaString"`
	PartitionColumns []string          `json:"partitionColumns" parquet:"partitionColumns,list"`
	CreatedTime      int64             `json:"createdTime,omitempty" parquet:"createdTime,optional"`
	Configuration    map[string]string `json:"configuration" parquet:"configuration"`
}

// Format is the encoding of a table's data files.
type Format struct {
	Provider string            `json:"provider" parquet:"provider"`
	Options  map[string]string `json:"options" parquet:"options"`
}

// Transaction says how far one application has written.
type Transaction struct {
	Application string `json:"appId" parquet:"appId"`
	Version     int64  `json:"version" parquet:"version"`
	LastUpdated int64  `json:"lastUpdated,omitempty" parquet:"lastUpdated,optional"`
}

// Add puts a data file into the table. Times in the log are milliseconds since 1970.
type Add struct {
	// Path is a URI: see Table.Name.
	Path string `json:"path" parquet:"path"`
	// PartitionValues are by physical name. An empty one is NULL.
	PartitionValues  map[string]string `json:"partitionValues" parquet:"partitionValues"`
	Size             int64             `json:"size" parquet:"size"`
	ModificationTime int64             `json:"modificationTime" parquet:"modificationTime"`
	DataChange       bool              `json:"dataChange" parquet:"dataChange"`
	Stats            string            `json:"stats,omitempty" parquet:"stats,optional"`
	Tags             map[string]string `json:"tags,omitempty" parquet:"tags,optional"`
	DeletionVector   *DeletionVector   `json:"deletionVector,omitempty" parquet:"deletionVector,optional"`
}

// Remove takes a data file out of the table.
type Remove struct {
	Path              string            `json:"path" parquet:"path"`
	DeletionTimestamp int64             `json:"deletionTimestamp,omitempty" parquet:"deletionTimestamp,optional"`
	DataChange        bool              `json:"dataChange" parquet:"dataChange"`
	Extended          bool              `json:"extendedFileMetadata,omitempty" parquet:"extendedFileMetadata,optional"`
	PartitionValues   map[string]string `json:"partitionValues" parquet:"partitionValues"`
	Size              int64             `json:"size,omitempty" parquet:"size,optional"`
	DeletionVector    *DeletionVector   `json:"deletionVector,omitempty" parquet:"deletionVector,optional"`
}

// Sidecar names a file that has some of a checkpoint's actions.
type Sidecar struct {
	Path string `json:"path"`
}

// Removal returns the action that takes the file out again.
func (a *Add) Removal(now int64, dataChange bool) *Remove {
	return &Remove{
		Path: a.Path, DeletionTimestamp: now, DataChange: dataChange,
		Extended: true, PartitionValues: a.PartitionValues, Size: a.Size, DeletionVector: a.DeletionVector,
	}
}

// Removes reports whether r is about a, which has the same path: a file with
// another deletion vector is another file.
func (r *Remove) Removes(a *Add) bool { return r.DeletionVector.ID() == a.DeletionVector.ID() }

// decodeActions reads JSON lines. Input that ends within a line gives io.ErrUnexpectedEOF.
func decodeActions(input io.Reader, visit func(Action) error) error {
	for decoder := json.NewDecoder(input); ; {
		var action Action
		if err := decoder.Decode(&action); errors.Is(err, io.EOF) {
			return nil
		} else if err != nil {
			return err
		}
		if err := visit(action); err != nil {
			return err
		}
	}
}

func encodeActions(actions []Action) ([]byte, error) {
	var lines bytes.Buffer
	encoder := json.NewEncoder(&lines)
	encoder.SetEscapeHTML(false)
	for _, action := range actions {
		if err := encoder.Encode(action); err != nil {
			return nil, err
		}
	}
	return lines.Bytes(), nil
}
