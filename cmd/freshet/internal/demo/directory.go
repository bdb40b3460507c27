package demo

import (
	"context"
	"errors"
	"fmt"
	"hash/crc32"
	"io/fs"
	"math/rand/v2"
	"os"
	"path/filepath"
	"regexp"
	"time"

	"github.com/freshet-db/freshet/examples"
)

const (
	dropInterval = time.Second
	// keptFiles is how many of the demo's own files are there at a time.
	keptFiles = 6
)

// sensors gives the range of each sensor's values, whose top quarter or so is above its threshold.
var sensors = []struct {
	name      string
	low, high float64
}{{"boiler", 65, 85}, {"freezer", -24, -12}, {"pump", 45, 65}, {"turbine", 80, 100}}

// Directory is the path of a demo's files. Nothing in it that the user has
// written or changed is ever replaced or removed.
type Directory string

// Measurements returns the path of the directory that files are dropped into.
func (d Directory) Measurements() string { return filepath.Join(string(d), "measurements") }

// Thresholds returns the path of the file for the user to edit.
func (d Directory) Thresholds() string { return filepath.Join(string(d), "thresholds.csv") }

// Data returns the path of the server's data directory.
func (d Directory) Data() string { return filepath.Join(string(d), "freshet-data") }

// Prepare creates whatever is missing.
func (d Directory) Prepare() error {
	if err := os.MkdirAll(d.Measurements(), 0o755); err != nil {
		return err
	}
	return errors.Join(
		createIfMissing(d.Thresholds(), examples.AlertsThresholds),
		createIfMissing(filepath.Join(string(d), "alerts.sql"), examples.AlertsSQL),
	)
}

func createIfMissing(path, content string) error {
	file, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o644)
	if errors.Is(err, fs.ErrExist) {
		return nil
	}
	if err != nil {
		return err
	}
	_, err = file.WriteString(content)
	return errors.Join(err, file.Close())
}

// Feed drops new files and removes old ones until ctx ends.
func (d Directory) Feed(ctx context.Context) error {
	ticker := time.NewTicker(dropInterval)
	defer ticker.Stop()
	// The first file raises an alert, so that there is something to see at once.
	for alarming := true; ; alarming = false {
		if err := errors.Join(d.drop(time.Now(), alarming), d.removeOld()); err != nil {
			return err
		}
		select {
		case <-ctx.Done():
			return nil
		case <-ticker.C:
		}
	}
}

// ownName matches the names that drop gives. They sort by time and end in the
// content's checksum, which tells even a later run that nobody has edited the file.
var ownName = regexp.MustCompile(`^\d{8}-\d{6}-([0-9a-f]{8})\.csv$`)

func checksum(content []byte) string { return fmt.Sprintf("%08x", crc32.ChecksumIEEE(content)) }

func (d Directory) drop(now time.Time, alarming bool) error {
	content := []byte("sensor,measured_at,value\n")
	for i, sensor := range sensors {
		value := sensor.low + rand.Float64()*(sensor.high-sensor.low)
		if alarming && i == 0 {
			value = sensor.high
		}
		content = fmt.Appendf(content, "%s,%s,%.1f\n", sensor.name, now.UTC().Format(time.DateTime), value)
	}
	name := now.UTC().Format("20060102-150405-") + checksum(content) + ".csv"
	return createIfMissing(filepath.Join(d.Measurements(), name), string(content))
}

func (d Directory) removeOld() error {
	entries, err := os.ReadDir(d.Measurements())
	if err != nil {
		return err
	}
	var untouched []string
	for _, entry := range entries {
		if match := ownName.FindStringSubmatch(entry.Name()); match != nil {
			path := filepath.Join(d.Measurements(), entry.Name())
			if content, err := os.ReadFile(path); err == nil && checksum(content) == match[1] {
				untouched = append(untouched, path)
			}
		}
	}
	for _, path := range untouched[:max(0, len(untouched)-keptFiles)] {
		if err := os.Remove(path); err != nil && !errors.Is(err, fs.ErrNotExist) {
			return err
		}
	}
	return nil
}
