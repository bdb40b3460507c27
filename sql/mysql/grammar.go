package mysql

import (
	"bytes"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"sync"

	"github.com/pingcap/tidb/pkg/parser"
	my "github.com/pingcap/tidb/pkg/parser/ast"

	"github.com/freshet-db/freshet/sql/ast"
	"github.com/freshet-db/freshet/sql/sqlerr"
)

const (
	// maxTokens bounds a statement, or a row of its VALUES. The library walks its
	// tree recursively, and a stack overflow would kill the process.
	maxTokens = 1_000_000
	// maxDigits is MySQL's limit for a decimal. The library panics not far above it.
	maxDigits = 65
)

var parsers = sync.Pool{New: func() any { return parser.New() }}

// grammar has the library parse tokens as one statement. It returns nil after an error.
func (c *converter) grammar(ts tokens) my.StmtNode {
	c.checkSize(ts)
	text := c.plainText(ts)
	if c.err != nil {
		return nil
	}
	p := parsers.Get().(*parser.Parser)
	defer parsers.Put(p)
	defer p.Reset()
	var nodes []my.StmtNode
	var warnings []error
	err := sqlerr.Guard(func() (err error) {
		nodes, warnings, err = p.ParseSQL(text)
		return err
	})
	switch {
	case err != nil:
		c.syntaxError(ts, text, err)
		return nil
	case len(nodes) != 1:
		c.fail(c.start, sqlerr.New(sqlerr.SyntaxError, "a conditional comment must hold one statement"))
		return nil
	}
	// The library warns of what it reads and then drops.
	for _, warning := range warnings {
		if message := warning.Error(); !strings.Contains(message, "deprecated") {
			reason := strings.TrimSpace(message[strings.LastIndexAny(message, `")`)+1:])
			c.fail(c.start, sqlerr.New(sqlerr.FeatureNotSupported, "a clause is not supported: %s", reason))
		}
	}
	return nodes[0]
}

func (c *converter) checkSize(ts tokens) {
	rows, count := ts.find("VALUES"), 0
	for i := 0; i < len(ts); {
		next := ts.after(i)
		if count += next - i; count > maxTokens {
			c.fail(c.start, sqlerr.New(sqlerr.StatementTooComplex, "statement has more than %d tokens", maxTokens))
			return
		}
		if rows >= 0 && i > rows && ts[i:].startsWith(", (") && ts[i-1].text == ")" && !ts.startsWith("SELECT") {
			count = 0
		}
		i = next
	}
}

// plainText lays tokens out at their offsets, from c.base on, with space for
// comments. It numbers the parameters, and writes $1 as the ? that the grammar knows.
func (c *converter) plainText(ts tokens) string {
	c.base, c.parameters = ts[0].start, map[int]int{}
	text := bytes.Repeat([]byte{' '}, ts[len(ts)-1].end()-c.base)
	alias := c.takeRowAlias(ts)
	for i, t := range ts {
		offset := t.start - c.base
		switch {
		case alias >= 0 && (i == alias || i == alias+1):
			continue
		case t.text == "?":
			c.parameters[offset] = len(c.parameters) + 1
		case t.text[0] == '$' && isDigits(t.text[1:]):
			c.parameters[offset], _ = strconv.Atoi(t.text[1:]) // The planner refuses a number out of range.
			t.text = "?"
		case isDigits(t.text):
			digits := len(t.text)
			if i >= 2 && ts[i-1].text == "." {
				digits += len(ts[i-2].text)
			}
			c.refuseIf(digits > maxDigits, ast.At(t.start+1), "a number of more than 65 digits")
		}
		copy(text[offset:], t.text)
	}
	return string(text)
}

func isDigits(text string) bool {
	return text != "" && !strings.ContainsFunc(text, func(r rune) bool { return r < '0' || r > '9' })
}

// takeRowAlias notes the name in VALUES (…) AS name ON DUPLICATE KEY, which the
// grammar lacks, and returns the index of AS or -1.
func (c *converter) takeRowAlias(ts tokens) int {
	if !ts.startsWith("INSERT") || ts.find("SELECT") >= 0 {
		return -1
	}
	i := ts.find("AS")
	if i < 0 || i+2 >= len(ts) {
		return -1
	}
	c.refuseIf(ts[i+2].text == "(", ast.At(ts[i].start+1), "a row alias with column names")
	c.rowAlias = strings.ToLower(ts[i+1].value())
	return i
}

// missingSyntax is MySQL's, but not in the library's grammar.
var missingSyntax = append(strings.Split("TRIGGER,FUNCTION,PROCEDURE,EVENT,JSON_TABLE,SOUNDS LIKE,INVISIBLE,HANDLER,XA,INTO @,AT TIME ZONE,RETURNING,QUALIFY", ","),
	spatialSyntax...)

var spatialSyntax = strings.Fields("SPATIAL GEOMETRY POINT LINESTRING POLYGON MULTIPOINT MULTILINESTRING MULTIPOLYGON GEOMCOLLECTION")

var errorPlace = regexp.MustCompile(`(?s)^line \d+ column \d+ near "(.*)"\s*(?:\(total length (\d+)\))?`)

func (c *converter) syntaxError(ts tokens, text string, err error) {
	place := errorPlace.FindStringSubmatch(err.Error())
	if place == nil {
		message := err.Error()
		c.fail(c.start, sqlerr.New(sqlerr.SyntaxError, "%s", strings.ToValidUTF8(message[strings.IndexByte(message, ']')+1:], "?")))
		return
	}
	left := len(place[1])
	if total, err := strconv.Atoi(place[2]); err == nil {
		left = total
	}
	offset := c.base + len(text) - left
	i := slices.IndexFunc(ts, func(t token) bool { return t.end() > offset })
	if i < 0 {
		c.fail(ast.At(offset+1), sqlerr.New(sqlerr.SyntaxError, "syntax error at end of input"))
		return
	}
	at := ast.At(ts[i].start + 1)
	for _, phrase := range missingSyntax {
		// The grammar takes JSON_TABLE for a name, and fails at the parenthesis.
		if ts[i:].startsWith(phrase) || ts[max(i-1, 0):].startsWith(phrase) && (ts[i].text == "(" || strings.Contains(phrase, " ")) {
			refusal := sqlerr.Unsupported("%s", strings.TrimSuffix(phrase, " @"))
			if slices.Contains(spatialSyntax, phrase) {
				refusal = refusal.WithHint("Declare a spatial column as BLOB, which keeps its bytes, and remove its SRID and any SPATIAL KEY.")
			} else if phrase == "INVISIBLE" {
				refusal = refusal.WithHint("Remove the word. SELECT * will then include the column.")
			}
			c.fail(at, refusal)
		}
	}
	c.fail(at, sqlerr.New(sqlerr.SyntaxError, `syntax error at or near "%s"`, ts[i].text))
}
