package mysql

import (
	"cmp"
	"slices"
	"strings"

	my "github.com/pingcap/tidb/pkg/parser/ast"
	code "github.com/pingcap/tidb/pkg/parser/mysql"
	mytypes "github.com/pingcap/tidb/pkg/parser/types"

	"github.com/freshet-db/freshet/sql/ast"
	"github.com/freshet-db/freshet/sql/sqlerr"
)

// Some clauses change MySQL's answers, but are too common for a dump to be refused
// over them. They are accepted with a warning.

func (c *converter) warn(at ast.At, hint, format string, args ...any) {
	caveat := sqlerr.New(sqlerr.Warning, format, args...).WithHint("%s", hint).At(at.Position())
	if !slices.ContainsFunc(c.caveats, func(other *sqlerr.Error) bool { return other.Message == caveat.Message }) {
		c.caveats = append(c.caveats, caveat)
	}
}

// textRules is what a column, table or database declares about its text. Either may be empty.
type textRules struct{ charset, collation string }

func tableRules(options []*my.TableOption) (rules textRules) {
	for _, option := range options {
		switch option.Tp {
		case my.TableOptionCharset:
			rules.charset = option.StrValue
		case my.TableOptionCollate:
			rules.collation = option.StrValue
		}
	}
	return rules
}

func databaseRules(options []*my.DatabaseOption) (rules textRules) {
	for _, option := range options {
		switch option.Tp {
		case my.DatabaseOptionCharset:
			rules.charset = option.Value
		case my.DatabaseOptionCollate:
			rules.collation = option.Value
		}
	}
	return rules
}

// warnOfCollation is silent about one that compares bytes, as we do.
func (c *converter) warnOfCollation(at ast.At, rules textRules) {
	name := strings.ToLower(rules.collation)
	if name == "" && rules.charset != "" && !strings.EqualFold(rules.charset, "binary") {
		name = "of character set " + strings.ToLower(rules.charset)
	}
	if name != "" && name != "binary" && !strings.HasSuffix(name, "_bin") {
		c.warn(at, "So 'a' and 'A' differ in conditions, groups, order and keys. Use LOWER() to ignore case.",
			"the collation %s has no effect: text is compared by its bytes", name)
	}
}

func (c *converter) warnOfColumn(at ast.At, n *my.ColumnDef, table textRules) {
	t := n.Tp
	if code.HasZerofillFlag(t.GetFlag()) {
		c.warn(at, "Use LPAD() where the zeros matter.", "ZEROFILL has no effect: numbers have no leading zeros")
	}
	if t.GetDecimal() >= 0 && (t.GetType() == code.TypeFloat || t.GetType() == code.TypeDouble) {
		c.warn(at, "Use DECIMAL, which rounds.", "the scale of FLOAT or DOUBLE has no effect: values are stored and shown unrounded")
	}
	if t.GetType() == code.TypeEnum && !slices.IsSorted(t.GetElems()) {
		c.warn(at, "Use ORDER BY FIELD(column, 'first', 'second', …).", "the order of an ENUM's values has no effect: they sort as text")
	}
	isText := mytypes.IsTypeChar(t.GetType()) || mytypes.IsTypeBlob(t.GetType()) || t.GetType() == code.TypeEnum || t.GetType() == code.TypeSet
	if !isText || code.HasBinaryFlag(t.GetFlag()) {
		return
	}
	own := textRules{t.GetCharset(), t.GetCollate()}
	for _, option := range n.Options {
		if option.Tp == my.ColumnOptionCollate {
			own.collation = option.StrValue
		}
	}
	c.warnOfCollation(at, cmp.Or(own, table))
}

func (c *converter) warnOfFulltext() {
	c.warn(c.mention("FULLTEXT"), "MATCH … AGAINST is not supported. Use LIKE or REGEXP.", "a FULLTEXT index is left out")
}
