package mysql

import (
	"context"
	"strings"

	wire "github.com/go-mysql-org/go-mysql/mysql"

	"github.com/freshet-db/freshet/sources/internal/cdc"
)

// gtids is a cdc.Position: a set of transactions.
type gtids struct{ set *wire.MysqlGTIDSet }

func parseGTIDs(text string) (gtids, error) {
	set, err := wire.ParseMysqlGTIDSet(strings.Join(strings.Fields(text), ""))
	if err != nil {
		return gtids{}, err
	}
	return gtids{set.(*wire.MysqlGTIDSet)}, nil
}

func (g gtids) Covers(other cdc.Position) bool { return g.set.Contain(other.(gtids).set) }

func (g gtids) Join(other cdc.Position) cdc.Position {
	switch {
	case other.Covers(g):
		return other
	case g.Covers(other):
		return g
	}
	joined := g.clone()
	_ = joined.set.Update(other.String()) // A set's own text always parses.
	return joined
}

func (g gtids) String() string {
	if g.set.IsEmpty() {
		// The empty string would stand for no position at all.
		return " "
	}
	return g.set.String()
}

func (g gtids) clone() gtids { return gtids{g.set.Clone().(*wire.MysqlGTIDSet)} }

// common returns the transactions that are in both sets.
func (c *conn) common(ctx context.Context, a, b gtids) (gtids, error) {
	if b.Covers(a) {
		return a, nil
	}
	return c.gtids(ctx, "GTID_SUBTRACT("+literal(a.String())+", GTID_SUBTRACT("+literal(a.String())+", "+literal(b.String())+"))")
}

func (c *conn) gtids(ctx context.Context, expression string) (gtids, error) {
	text, err := c.value(ctx, expression)
	if err != nil {
		return gtids{}, err
	}
	return parseGTIDs(text)
}

const (
	executed = "@@GLOBAL.gtid_executed"
	purged   = "@@GLOBAL.gtid_purged"
)
