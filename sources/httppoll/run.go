package httppoll

import (
	"context"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/freshet-db/freshet/sources"
	"github.com/freshet-db/freshet/sources/internal/payload"
	"github.com/freshet-db/freshet/sql/sqlerr"
	"github.com/freshet-db/freshet/sql/types"
)

const stateVersion = 1

var stateKey = []byte("s")

// state describes the last response that was applied. It is stored as JSON.
type state struct {
	Version int    `json:"version"`
	ETag    string `json:"etag,omitempty"`
	// Digest is the SHA-256 of its records.
	Digest string `json:"digest"`
}

type poller struct {
	config
	settings sources.Settings
	host     sources.Host
	state    state
}

// failedPoll leaves the rows as they are, and stalls the source. Any other error stops it.
type failedPoll struct {
	error
	retryAfter time.Duration
}

// Run implements sources.Connector. After a failure it polls sooner than usual, unless the server has said when.
func (Connector) Run(ctx context.Context, def sources.Definition, settings sources.Settings, host sources.Host) (err error) {
	p := &poller{settings: settings, host: host}
	if p.config, err = configure(def); err != nil {
		return err
	}
	if !settings.Resync {
		if err := sources.LoadState(host, stateKey, stateVersion, &p.state); err != nil {
			return err
		}
	}
	for backoff := time.Duration(0); ; {
		caughtUp, pause := host.Looking(), p.pollInterval
		err := p.poll(ctx)
		switch failure, failed := errors.AsType[failedPoll](err); {
		case ctx.Err() != nil:
			return ctx.Err()
		case failed && settings.Static:
			return failure.error
		case failed:
			host.Stalled(failure.error)
			backoff = min(max(2*backoff, time.Second), p.pollInterval)
			pause = max(backoff, failure.retryAfter)
		case err != nil:
			return err
		default:
			host.Stalled(nil)
			if caughtUp(); settings.Static {
				return nil
			}
			backoff = 0
		}
		select {
		case <-ctx.Done():
			return ctx.Err()
		case <-host.Wake():
		case <-time.After(pause):
		}
	}
}

func (p *poller) poll(ctx context.Context) error {
	r, err := p.fetch(ctx, p.state.ETag)
	if r.unchanged {
		return nil
	}
	if err == nil {
		r, err = p.confirm(ctx, r)
	}
	var records []byte
	if err == nil {
		records, err = p.records(r)
	}
	if err != nil {
		return failedPoll{err, r.retryAfter}
	}
	next := state{Version: stateVersion, ETag: r.etag, Digest: fmt.Sprintf("%x", sha256.Sum256(records))}
	if next == p.state {
		return nil
	}
	change := p.host.Begin()
	defer change.Abort()
	if next.Digest != p.state.Digest {
		if err := p.replace(change, records); err != nil {
			return err
		}
	}
	encoded, err := json.Marshal(next)
	if err != nil {
		return err
	}
	change.Put(stateKey, encoded)
	if err = change.Commit(); err == nil {
		p.state = next
	}
	return err
}

// replace adds the difference between the rows and the records.
func (p *poller) replace(change sources.Change, records []byte) error {
	contents, err := p.decoder.Decode(records)
	if err == nil {
		err = checkIsData(contents)
	}
	if err != nil {
		return failedPoll{error: err}
	}
	editor, seen := sources.NewEditor(p.Definition, p.host), map[string]bool{}
	defer editor.Close()
	editor.Clear()
	for row := range contents.Rows.Len() {
		if len(p.Key) > 0 && p.Envelope != "upsert" {
			key := string(contents.Rows.AppendKey(nil, p.Key, row))
			if seen[key] {
				contents.Reject(row, "an earlier row has its PRIMARY KEY")
				continue
			}
			seen[key] = true
		}
		editor.Put(contents.Rows, row)
	}
	if len(contents.Rejects) > 0 && p.settings.OnError == sources.Stop {
		return payload.Refusal(contents.Rejects[0])
	}
	if err := change.WithdrawRejections(); err != nil {
		return err
	}
	now := time.Now()
	for _, reject := range contents.Rejects {
		change.Reject(sources.Rejection{Location: fmt.Sprint("response:", reject.Line), Reason: reject.Reason, Record: reject.Record, SeenAt: now.UnixMicro()}, 1)
	}
	if len(contents.Rejects) > 0 && p.settings.OnError == sources.Hold {
		return nil
	}
	change.SetPosition("the response of " + now.UTC().Format(time.RFC3339))
	return editor.Flush(change)
}

// checkIsData refuses what is likely an error page that came with the status 200.
func checkIsData(c *payload.Contents) error {
	if c.Rows.Len() == 0 && len(c.Rejects) > 0 {
		return sqlerr.New(sqlerr.DataException, "no record of the response can be read: %s", payload.Refusal(c.Rejects[0]).Message)
	}
	if c.Rows.Len() == 1 && !slices.ContainsFunc(c.Rows.Columns, func(v types.Vector) bool { return !v.IsNull(0) }) {
		return sqlerr.New(sqlerr.DataException, "the response has no value for any of the source's columns")
	}
	return nil
}
