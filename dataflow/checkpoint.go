package dataflow

import (
	"context"
	"encoding/json"
	"fmt"
	"strings"
	"time"

	"github.com/freshet-db/freshet/dataflow/internal/arrangement"
	"github.com/freshet-db/freshet/dataflow/plan"
	"github.com/freshet-db/freshet/dataflow/store"
	"github.com/freshet-db/freshet/sql/sqlerr"
)

// The names of a checkpoint's records, which are JSON, start with these and end with an id.
const (
	objectRecord      = "object/"      // a storedObject
	conditionRecord   = "condition/"   // a storedCondition, unless it is empty
	arrangementRecord = "arrangement/" // the arrangement's runs, if it has any
)

// PlanCodec stores a definition's plan, which may be nil, and its expressions as JSON.
type PlanCodec struct {
	Encode func(plan.Node, []plan.Expr) ([]byte, error)
	Decode func([]byte) (plan.Node, []plan.Expr, error)
}

// storedObject is a Definition, and where its state is. An input's columns are the schema of an empty plan.Values.
type storedObject struct {
	// Order is later than that of whatever the object reads.
	Order     uint64             `json:"order"`
	Kind      Kind               `json:"kind"`
	Key       []int              `json:"key,omitempty"`
	Unique    bool               `json:"unique,omitempty"`
	OnlyGrows bool               `json:"only_grows,omitempty"`
	Ends      bool               `json:"ends,omitempty"`
	On        plan.ID            `json:"on,omitempty"`
	Zone      string             `json:"zone,omitempty"`
	WorkLimit int64              `json:"work_limit,omitempty"`
	Plan      json.RawMessage    `json:"plan"`
	Search    *plan.SearchMethod `json:"search,omitempty"`
	placement
}

// placement has the arrangements of an object in the order that building it asks for them.
type placement struct {
	State  []uint64      `json:"state"`
	Shares []storedShare `json:"shares,omitempty"`
}

// storedShare is an arrangement of a relation that a join reads, with enough to build it if nothing earlier has.
type storedShare struct {
	ID         uint64 `json:"id"`
	Columns    []int  `json:"columns"`
	KeyColumns []int  `json:"key_columns"`
}

// storedCondition is what changes of an object outside its arrangements.
type storedCondition struct {
	Rows    int64         `json:"rows,omitempty"`
	Failure *storedError  `json:"failure,omitempty"`
	View    *storedCensus `json:"view,omitempty"`
	// Held has the files of the changes that its watch holds back while it is an error.
	Held []uint64 `json:"held,omitempty"`
}

type storedError struct {
	Code    sqlerr.Code `json:"code"`
	Message string      `json:"message"`
	Hint    string      `json:"hint,omitempty"`
}

// Checkpoint is the graph as of one moment, on its way to disk.
type Checkpoint struct {
	// Records and Files are complete after Write, and the files are held until Close.
	Records map[string][]byte
	Files   []store.File

	flush        *flush
	arrangements map[*arrangement.Arrangement]bool
	// changed has the nodes whose rows the open epoch has changed.
	changed map[*node]bool
}

// BeginCheckpoint freezes the published epoch, between epochs, or with open the open one,
// after Outputs. The caller calls Write, and in the end Close. Epochs may go on
// meanwhile, unless it is of the open one: that is then published or rolled back.
func (g *Graph) BeginCheckpoint(open bool, codec PlanCodec) (*Checkpoint, error) {
	c := &Checkpoint{Records: map[string][]byte{}, arrangements: map[*arrangement.Arrangement]bool{}, changed: map[*node]bool{}}
	for _, count := range g.counted {
		c.changed[count.of] = true
	}
	for id, o := range g.objects {
		if o.Transient {
			continue
		}
		if err := c.describe(g, id, o, codec); err != nil {
			c.Close()
			return nil, err
		}
	}
	c.flush = g.beginFlush(open, mostSealedBeside)
	return c, nil
}

func (c *Checkpoint) describe(g *Graph, id plan.ID, o *object, codec PlanCodec) (err error) {
	if o.encoded == nil {
		if o.encoded, err = o.encode(codec); err != nil {
			return err
		}
	}
	c.Records[fmt.Sprint(objectRecord, id)] = o.encoded
	for _, a := range o.arrangements {
		c.arrangements[a] = true
	}
	condition := storedCondition{Rows: o.nodes[0].rowCount, View: g.storeCensus(id, c.changed)}
	if condition.View != nil {
		condition.Rows = 0
	}
	if failed := o.health.failureAt(g.clock.Step); failed != nil {
		condition.Failure = &storedError{failed.Code, failed.Message, failed.Hint}
	}
	if w := g.watches.byID[id]; w != nil {
		if err := w.held.overflow.Take(g.options.Store, &w.held.Changes); err != nil {
			return err
		}
		for _, f := range w.held.overflow.Files {
			f.Retain()
			c.Files, condition.Held = append(c.Files, f), append(condition.Held, f.Name())
		}
	}
	if condition.Rows != 0 || condition.View != nil || condition.Failure != nil || condition.Held != nil {
		c.Records[fmt.Sprint(conditionRecord, id)], err = json.Marshal(condition)
	}
	return err
}

func (o *object) encode(codec PlanCodec) (_ []byte, err error) {
	stored := storedObject{Order: o.order, Kind: o.Kind, Key: o.Key, Unique: o.Unique, OnlyGrows: o.OnlyGrows, Ends: o.Ends, On: o.On, WorkLimit: o.WorkLimit, Search: o.Search, placement: o.placement}
	root := o.Plan
	if o.Kind == Input || o.Kind == Stream {
		root = &plan.Values{Schema: o.Columns}
	} else {
		stored.Zone = o.Env.Zone.String()
	}
	if stored.Plan, err = codec.Encode(root, o.Exprs); err != nil {
		return nil, err
	}
	return json.Marshal(stored)
}

// Write writes what has changed since the last checkpoint or eviction: on every worker if commits wait for it, and otherwise in the background.
func (c *Checkpoint) Write(ctx context.Context, awaited bool) (err error) {
	defer c.endFlush()
	if g := c.flush.graph; awaited {
		err = c.flush.write(ctx.Err, g.options.Workers)
	} else {
		if len(c.flush.pins) > 1 {
			// Most readers are about to finish, and then need no run of their own.
			time.Sleep(5 * time.Millisecond)
		}
		err = g.turns.take(ctx, func(pause arrangement.Pause) error { return c.flush.write(pause, 1) })
	}
	for a := range c.arrangements {
		if runs, files := a.Stored(c.flush.version); len(runs) > 0 {
			if c.Files = append(c.Files, files...); err == nil {
				c.Records[fmt.Sprint(arrangementRecord, a.ID())], err = json.Marshal(runs)
			}
		}
	}
	return err
}

func (c *Checkpoint) endFlush() {
	if c.flush != nil {
		c.flush.end()
		c.flush = nil
	}
}

// Close lets go of the files.
func (c *Checkpoint) Close() {
	c.endFlush()
	for _, f := range c.Files {
		f.Release()
	}
	c.Files = nil
}

// Obsolete returns those of a checkpoint's records that describe what has since been dropped, and their files.
// Without them it still restores all that the graph has, if nothing has been added.
func (g *Graph) Obsolete(records map[string][]byte) (names []string, files []uint64, err error) {
	live := map[string]bool{}
	for id, o := range g.objects {
		if o.Transient {
			continue
		}
		live[fmt.Sprint(objectRecord, id)], live[fmt.Sprint(conditionRecord, id)] = true, true
		for _, a := range o.arrangements {
			live[fmt.Sprint(arrangementRecord, a.ID())] = true
		}
	}
	for name := range records {
		var runs []arrangement.StoredRun
		var condition storedCondition
		switch {
		case live[name]:
			continue
		case strings.HasPrefix(name, arrangementRecord):
			err = decodeRecord(records, name, &runs)
		case strings.HasPrefix(name, conditionRecord):
			err = decodeRecord(records, name, &condition)
		case !strings.HasPrefix(name, objectRecord):
			continue
		}
		if err != nil {
			return nil, nil, err
		}
		names, files = append(names, name), append(files, condition.Held...)
		for _, run := range runs {
			files = append(files, run.File)
		}
	}
	return names, files, nil
}
