package file

import (
	"context"
	"errors"
	"io"
	"io/fs"
	"os"
	"strings"

	"github.com/zeebo/xxh3"

	"github.com/freshet-db/freshet/internal/objects"
	"github.com/freshet-db/freshet/sinks"
)

// Check implements sinks.Checker.
func (Connector) Check(ctx context.Context, def sinks.Definition, state []byte, upTo int64) error {
	c, err := configure(def)
	if err != nil {
		return err
	}
	if c.appends() {
		return checkMark(c, state)
	}
	s, err := newSeries(ctx, c)
	if err == nil {
		s.state, err = decodePartState(state)
	}
	switch {
	case err != nil:
		return err
	case c.replaces():
		return s.checkReplaced()
	}
	return s.checkParts(upTo)
}

// checkMark refuses a file that opening would cut back, or replace.
func checkMark(c *config, state []byte) error {
	committed, err := decodeMark(state)
	if err != nil {
		return err
	}
	info, err := os.Stat(c.Address)
	if err == nil && info.Size() > committed.length {
		return sinks.MovedOn(c.Address)
	}
	if committed == (mark{}) {
		return nil
	}
	f, err := openLocked(c.Address, os.O_RDONLY)
	if err != nil {
		return err
	}
	defer f.Close()
	return committed.verify(f, c.Address)
}

// checkReplaced takes a missing file, which is written again.
func (s *series) checkReplaced() error {
	object, err := s.store.Open(s.ctx, s.name(0))
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	} else if err != nil {
		return ioError(err)
	}
	defer object.Close()
	contents := xxh3.New()
	if _, err := io.Copy(contents, io.NewSectionReader(object, 0, object.Info().Size)); err != nil {
		return ioError(err)
	}
	if contents.Sum64() != s.state.digest {
		return sinks.MovedOn(s.directory + s.name(0))
	}
	return nil
}

// checkParts takes the parts of epochs that the backup has too, which the writer skips.
func (s *series) checkParts(upTo int64) error {
	if s.state.last < 0 {
		if _, err := s.store.Stat(s.ctx, s.name(s.state.first)); err == nil {
			return sinks.MovedOn(s.Address)
		}
		upTo = s.state.first
	}
	later, err := s.partsAfter(upTo)
	if len(later) > 0 {
		return sinks.MovedOn(s.Address)
	}
	return err
}

// Log implements sinks.Logger.
func (Connector) Log(ctx context.Context, def sinks.Definition) (*sinks.Log, error) {
	c, err := configure(def)
	if err != nil {
		return nil, err
	}
	log := &sinks.Log{Kind: "files", Format: c.Format, Envelope: "append", Options: sinks.Pick(def.Options, objects.OptionNames()...)}
	if c.Format == "csv" {
		log.Options["delimiter"], log.Options["header"], log.Options["encoding"], log.Options["decimal"] = ",", "true", "utf-8", "."
	}
	literal, n := strings.NewReplacer(`\`, `\\`, "*", `\*`, "?", `\?`, "[", `\[`), namesOf(c)
	if n.first != "" {
		log.Addresses = []string{literal.Replace(c.Address)}
	}
	if c.appends() {
		return log, nil
	}
	log.Addresses = append(log.Addresses, literal.Replace(n.directory+n.prefix)+strings.Repeat("[0-9]", partDigits)+literal.Replace(n.extension))
	// Whoever reads parts may remove them, the oldest first, and what is left then adds up to nothing.
	s, err := newSeries(ctx, c)
	if err != nil {
		return nil, err
	}
	if _, err := s.store.Stat(ctx, s.name(0)); !errors.Is(err, fs.ErrNotExist) {
		return log, ioError(err)
	}
	later, err := s.partsAfter(0)
	if len(later) > 0 {
		return nil, err
	}
	return log, err
}
