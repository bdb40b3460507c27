package postgres

import (
	pg "github.com/pganalyze/pg_query_go/v6"

	"github.com/freshet-db/freshet/sql/sqlerr"
)

// maxDepth bounds the nesting of a statement. The C library walks its tree
// recursively with no check of its own, and an overflow kills the process.
const maxDepth = 1000

// The scanner's names for punctuation.
const (
	openParen    = pg.Token_ASCII_40
	closeParen   = pg.Token_ASCII_41
	comma        = pg.Token_ASCII_44
	dot          = pg.Token_ASCII_46
	semicolon    = pg.Token_ASCII_59
	openBracket  = pg.Token_ASCII_91
	closeBracket = pg.Token_ASCII_93
)

// level measures what is inside one pair of brackets, or one CASE … END. It is a
// list of items, parted by commas, AND, OR or WHEN, which the grammar keeps flat.
// An item is at most as deep as its operators and keywords plus its deepest
// inner level. Joins and set operations nest across items.
type level struct {
	isCase bool
	// chain counts joins and set operations.
	chain int
	// deepest is the depth of the deepest finished item.
	deepest int
	// operators and inner measure the current item.
	operators, inner int
	// betweens counts each BETWEEN whose AND is still to come.
	betweens int
}

func (l *level) depth() int { return l.chain + max(l.deepest, l.operators+l.inner) }

func (l *level) endItem() {
	l.deepest = max(l.deepest, l.operators+l.inner)
	l.operators, l.inner, l.betweens = 0, 0, 0
}

// nesting is the open levels, outermost first.
type nesting []level

func (n *nesting) top() *level { return &(*n)[len(*n)-1] }

// bracket returns the innermost level that is not a CASE. CASE is also a valid
// column label, so such a level may be spurious.
func (n nesting) bracket() int {
	i := len(n) - 1
	for n[i].isCase {
		i--
	}
	return i
}

// closeTo closes levels until count are left.
func (n *nesting) closeTo(count int) {
	for len(*n) > count {
		depth := n.top().depth() + 1
		*n = (*n)[:len(*n)-1]
		n.top().inner = max(n.top().inner, depth)
	}
}

func (n *nesting) step(token pg.Token) {
	top := n.top()
	switch token {
	case pg.Token_IDENT, pg.Token_ICONST, pg.Token_FCONST, pg.Token_SCONST, pg.Token_PARAM, dot:
	case openParen, openBracket, pg.Token_CASE:
		*n = append(*n, level{isCase: token == pg.Token_CASE})
	case closeParen, closeBracket:
		n.closeTo(max(n.bracket(), 1))
	case pg.Token_END_P:
		if top.isCase {
			n.closeTo(len(*n) - 1)
		}
	case pg.Token_JOIN:
		(*n)[n.bracket()].chain++
	case pg.Token_UNION, pg.Token_INTERSECT, pg.Token_EXCEPT:
		(*n)[n.bracket()].chain++
		top.endItem()
	case pg.Token_BETWEEN:
		top.operators++
		top.betweens++
	case pg.Token_AND:
		if top.betweens > 0 {
			top.betweens--
		} else {
			top.endItem()
		}
	case comma, pg.Token_OR, pg.Token_WHEN:
		top.endItem()
	default:
		top.operators++
	}
}

// checkDepth refuses a statement whose tree could be deeper than maxDepth.
func checkDepth(tokens []*pg.ScanToken) error {
	open := nesting{{}}
	for i, token := range tokens {
		// After a dot, even a reserved word is only a name.
		if i > 0 && tokens[i-1].Token == dot {
			continue
		}
		if open.step(token.Token); len(open)-1+open.top().depth() > maxDepth {
			return tooDeep(token)
		}
	}
	if open.closeTo(1); open.top().depth() > maxDepth {
		return tooDeep(tokens[0])
	}
	return nil
}

func tooDeep(token *pg.ScanToken) error {
	return sqlerr.New(sqlerr.StatementTooComplex, "statement is nested more than %d levels deep", maxDepth).
		WithHint("Use a flat list such as IN or VALUES, or split the statement with views.").At(int(token.Start) + 1)
}
