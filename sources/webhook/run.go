package webhook

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"

	"github.com/freshet-db/freshet/dataflow/batch"
	"github.com/freshet-db/freshet/sources"
	"github.com/freshet-db/freshet/sources/internal/payload"
	"github.com/freshet-db/freshet/sql/types"
)

// committer stores the posts of one run.
type committer struct {
	*handler
	host   sources.Host
	ledger ledger
	// editor is nil if rows only arrive.
	editor *sources.Editor
	// rows has the present post's, with their metadata.
	rows *batch.Batch
}

// Run implements sources.Connector. A static source takes no requests.
func (Connector) Run(ctx context.Context, def sources.Definition, settings sources.Settings, host sources.Host) (err error) {
	h := &handler{onError: settings.OnError, posts: make(chan *post), ended: make(chan struct{})}
	defer close(h.ended)
	if h.config, err = configure(def); err != nil {
		return err
	}
	c := &committer{handler: h, host: host, rows: batch.New(types.ColumnTypes(def.RowColumns()))}
	if len(def.Key) > 0 || retracts(def) {
		c.editor = sources.NewEditor(def, host)
	}
	if c.ledger, err = readLedger(host); err == nil && settings.Resync {
		err = withdrawRejections(host)
	}
	if err != nil {
		return err
	}
	if host.Looking()(); settings.Static {
		return nil
	}
	defer host.Serve(h)()
	for err == nil {
		select {
		case <-ctx.Done():
			err = ctx.Err()
		case <-host.Wake():
			// Whatever has been acknowledged is committed.
			host.Looking()()
		case first := <-h.posts:
			err = c.answer(c.gather(first))
		}
	}
	return err
}

func withdrawRejections(host sources.Host) error {
	change := host.Begin()
	defer change.Abort()
	if err := change.WithdrawRejections(); err != nil {
		return err
	}
	return change.Commit()
}

// gather adds the posts that are waiting. The buffer bounds them.
func (c *committer) gather(group ...*post) []*post {
	for {
		select {
		case p := <-c.posts:
			group = append(group, p)
		default:
			return group
		}
	}
}

func (c *committer) answer(group []*post) error {
	committed := false
	defer func() {
		for _, p := range group {
			if !committed && (p.answer == nil || p.answer.status == http.StatusOK) {
				p.answer = unavailable
			}
			close(p.answered)
		}
	}()
	err := c.commit(group)
	committed = err == nil
	return err
}

func (c *committer) commit(group []*post) (err error) {
	change, before := c.host.Begin(), c.ledger.Requests
	defer change.Abort()
	memos := map[digest]*memo{}
	for _, p := range group {
		earlier := memos[p.key]
		if earlier == nil && p.key != (digest{}) {
			if earlier, err = load[memo](c.host, memoKey(p.key)); err != nil {
				return err
			}
		}
		switch {
		case earlier != nil && earlier.Body != p.body:
			p.answer = keyReused
		case earlier != nil:
			p.answer = &answer{http.StatusOK, receipt{Rows: earlier.Rows, Rejected: earlier.Rejected, Duplicate: true}}
		default:
			stored, err := c.store(change, p)
			if err != nil {
				return err
			}
			if p.answer = (&answer{http.StatusOK, stored}); p.key != (digest{}) {
				memos[p.key] = &memo{p.body, stored.Rows, stored.Rejected}
				c.ledger.remember(change, p, *memos[p.key])
			}
		}
	}
	if c.ledger.Requests == before {
		return nil
	}
	if c.editor != nil {
		if err := c.editor.Flush(change); err != nil {
			return err
		}
	}
	const backlogShare = 64
	if err := c.ledger.forget(&c.config, c.host, change, len(group)+backlogShare); err != nil {
		return err
	}
	encoded, err := json.Marshal(c.ledger)
	if err != nil {
		return err
	}
	change.Put(ledgerKey, encoded)
	change.SetPosition(fmt.Sprintf("request %d", c.ledger.Requests))
	return change.Commit()
}

// store adds a post's rows and rejections to the change.
func (c *committer) store(change sources.Change, p *post) (r receipt, err error) {
	c.ledger.Requests++
	undecoded, copies := len(p.Rejects), int64(0)
	lateBefore, _ := sources.TimingOf(change).Late()
	for start := 0; start < p.Rows.Len() && err == nil; start += c.rows.Len() {
		if c.fill(p, start); c.editor == nil {
			err = change.Rows(c.rows)
			continue
		}
		for row := 0; row < c.rows.Len() && err == nil; row++ {
			var reason string
			if reason, err = c.edit(row, &copies); reason != "" {
				p.Reject(start+row, reason)
			}
		}
	}
	r.Rows, r.Rejected = int64(p.Rows.Len()+undecoded-len(p.Rejects)), int64(len(p.Rejects))
	if late, reason := sources.TimingOf(change).Late(); late > lateBefore {
		r.Rows, r.Rejected, r.Reason = r.Rows-(late-lateBefore), r.Rejected+late-lateBefore, reason
	}
	if err != nil || len(p.Rejects) == 0 {
		return r, err
	}
	first := payload.Refusal(p.Rejects[0])
	if r.Reason = first.Message; c.onError == sources.Stop {
		p.answer = refusal(http.StatusUnprocessableEntity, first)
		return r, first
	}
	for _, reject := range p.Rejects {
		location := fmt.Sprintf("request %d:%d", c.ledger.Requests, reject.Line)
		change.Reject(sources.Rejection{Location: location, Reason: reject.Reason, Record: reject.Record, SeenAt: p.receivedAt.UnixMicro()}, 1)
	}
	return r, nil
}

// fill gives rows a batch's worth of the post's.
func (c *committer) fill(p *post, start int) {
	c.rows.Reset()
	for row := start; row < p.Rows.Len() && !c.rows.Full(); row++ {
		for i := range p.Rows.Columns {
			c.rows.Columns[i].AppendFrom(&p.Rows.Columns[i], row)
		}
		for i, value := range p.metadata {
			c.rows.Columns[len(p.Rows.Columns)+i].AppendValue(value)
		}
		c.rows.Diffs = append(c.rows.Diffs, p.Rows.Diffs[row])
	}
}

// mostCopies bounds the rows that the diffs of one request add and remove, since each takes an edit.
const mostCopies = 1 << 20

// edit applies one of rows, or returns why it cannot. Copies counts the request's edits.
func (c *committer) edit(row int, copies *int64) (reason string, err error) {
	diff := c.rows.Diffs[row]
	switch count := max(diff, -diff); {
	case count > 1 && len(c.Key) > 0:
		return "with a PRIMARY KEY, _diff must be 1 or -1", nil
	case count > 1 && count > mostCopies-*copies:
		return fmt.Sprintf("the _diffs of the request come to more than %d rows", mostCopies), nil
	case c.Envelope == "append":
		if taken, err := c.editor.Current(batch.New(c.rows.Types()), c.rows, row); taken || err != nil {
			return "another row has its PRIMARY KEY", err
		}
	}
	for *copies += max(diff, -diff); diff > 0; diff-- {
		c.editor.Put(c.rows, row)
	}
	for ; diff < 0 && err == nil; diff++ {
		err = c.editor.Delete(c.rows, row)
	}
	if errors.Is(err, sources.ErrNoSuchRow) {
		return err.Error(), nil
	}
	return "", err
}
