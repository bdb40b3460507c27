package sources

import (
	"encoding/json"

	"github.com/freshet-db/freshet/sql/sqlerr"
)

// ErrUnknownState is the error of a source whose state cannot be read.
var ErrUnknownState = sqlerr.New(sqlerr.DataCorrupted, "the source's stored state is not one that this version of Freshet knows")

// LoadState decodes the JSON object under a key, whose member "version" must be
// the given one. It leaves state as it is if nothing is stored.
func LoadState(host Host, key []byte, version int, state any) error {
	stored, err := host.Get(key)
	if err != nil || stored == nil {
		return err
	}
	var found struct {
		Version int `json:"version"`
	}
	if json.Unmarshal(stored, &found) != nil || found.Version != version || json.Unmarshal(stored, state) != nil {
		return ErrUnknownState
	}
	return nil
}
