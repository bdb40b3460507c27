package backup

import (
	"crypto/sha256"
	"fmt"
	"time"
)

const (
	manifestName    = "MANIFEST.json"
	manifestVersion = 1
	partPrefix      = "part-"
	// partSize bounds the memory that writing and reading take.
	partSize = 8 << 20
)

// Manifest describes a whole backup.
type Manifest struct {
	Version int `json:"freshet_backup"`
	// LastCommit is the time of the last epoch that it has.
	LastCommit time.Time `json:"last_commit"`
	Bytes      int64     `json:"bytes"`
	// Parts has the SHA-256 of each, in order.
	Parts []string `json:"sha256"`
}

func partName(index int) string { return fmt.Sprintf("%s%08d", partPrefix, index) }

func digest(part []byte) string { return fmt.Sprintf("%x", sha256.Sum256(part)) }
