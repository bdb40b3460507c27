package types

import (
	"math"
	"strconv"
)

// PathOp is the form of a Path. An operator or method is spelled as in the language.
type PathOp string

// The forms that are not binary operators or methods, each with the fields that it uses.
const (
	PathRoot      PathOp = "$"
	PathCurrent   PathOp = "@"
	PathLast      PathOp = "last"
	PathLiteral   PathOp = "literal"    // Text, which is a jsonb
	PathVariable  PathOp = "variable"   // Text
	PathMember    PathOp = "."          // Arg, Text
	PathMembers   PathOp = ".*"         // Arg
	PathElements  PathOp = "[*]"        // Arg
	PathSubscript PathOp = "[]"         // Arg, Ranges
	PathDescend   PathOp = ".**"        // Arg, Levels
	PathFilter    PathOp = "?"          // Arg, Other
	PathMethod    PathOp = "()"         // Arg, Text
	PathSign      PathOp = "sign"       // Arg, Text
	PathNot       PathOp = "!"          // Arg
	PathExists    PathOp = "exists"     // Arg
	PathIsUnknown PathOp = "is unknown" // Arg
	PathLikeRegex PathOp = "like_regex" // Arg, Text, Flags
)

// LastLevel is the level that .**{last} names.
const LastLevel = math.MaxInt

// Path is an expression of the SQL/JSON path language. A binary operator has
// the operands Arg and Other.
type Path struct {
	Op          PathOp
	Arg, Other  *Path
	Text, Flags string
	// Ranges has the first and last of each subscript. The last may be nil.
	Ranges [][2]*Path
	Levels [2]int
	// Strict is the mode, and is set only at the top.
	Strict bool
}

// The precedences, from the loosest.
const (
	orLevel = 1 + iota
	andLevel
	comparisonLevel
	sumLevel
	productLevel
	signLevel
	tightestLevel
)

var pathOperators = map[PathOp]int{
	"||": orLevel, "&&": andLevel, "+": sumLevel, "-": sumLevel, "*": productLevel, "/": productLevel, "%": productLevel,
	"==": comparisonLevel, "!=": comparisonLevel, "<": comparisonLevel, "<=": comparisonLevel, ">": comparisonLevel,
	">=": comparisonLevel, "starts with": comparisonLevel,
}

// IsPredicate reports whether p is true, false or unknown, and not a list of values.
func (p *Path) IsPredicate() bool {
	switch p.Op {
	case PathNot, PathExists, PathIsUnknown, PathLikeRegex:
		return true
	}
	return p.precedence() <= comparisonLevel
}

func (p *Path) precedence() int {
	if level, binary := pathOperators[p.Op]; binary {
		return level
	}
	if p.Op == PathSign {
		return signLevel
	}
	return tightestLevel
}

// appendText writes the normal form, which is what a vector holds.
func (p *Path) appendText(dst []byte) []byte {
	if p.Strict {
		dst = append(dst, "strict "...)
	}
	return p.appendOperand(dst, p.precedence() < tightestLevel || p.Op == PathLikeRegex)
}

func (p *Path) appendOperand(dst []byte, bracketed bool) []byte {
	if bracketed {
		return append(p.appendBare(append(dst, '(')), ')')
	}
	return p.appendBare(dst)
}

func (p *Path) appendBare(dst []byte) []byte {
	operand := func(dst []byte, part *Path) []byte {
		return part.appendOperand(dst, part.precedence() <= p.precedence())
	}
	switch p.Op {
	case PathRoot, PathCurrent, PathLast:
		return append(dst, p.Op...)
	case PathLiteral:
		return append(dst, p.Text...)
	case PathVariable:
		return AppendJSONString(append(dst, '$'), []byte(p.Text))
	case PathSign:
		return operand(append(dst, p.Text...), p.Arg)
	case PathNot:
		return p.Arg.appendOperand(append(dst, '!'), true)
	case PathExists:
		return p.Arg.appendOperand(append(dst, "exists "...), true)
	case PathIsUnknown:
		return append(p.Arg.appendOperand(dst, true), " is unknown"...)
	case PathLikeRegex:
		dst = p.Arg.appendOperand(dst, p.Arg.precedence() < tightestLevel)
		if dst = AppendJSONString(append(dst, " like_regex "...), []byte(p.Text)); p.Flags != "" {
			dst = AppendJSONString(append(dst, " flag "...), []byte(p.Flags))
		}
		return dst
	}
	if p.precedence() < tightestLevel {
		return operand(append(operand(dst, p.Arg), " "+p.Op+" "...), p.Other)
	}
	isNumber := p.Arg.Op == PathLiteral && Document(p.Arg.Text).Shape() == NumberShape
	return p.appendAccessor(p.Arg.appendOperand(dst, isNumber || p.Arg.IsPredicate() || p.Arg.precedence() < tightestLevel))
}

func (p *Path) appendAccessor(dst []byte) []byte {
	switch p.Op {
	case PathMember:
		return AppendJSONString(append(dst, '.'), []byte(p.Text))
	case PathMethod:
		return append(dst, "."+p.Text+"()"...)
	case PathFilter:
		return p.Other.appendOperand(append(dst, '?'), true)
	case PathSubscript:
		for i, bounds := range p.Ranges {
			if dst = bounds[0].appendBare(append(dst, "[,"[min(i, 1)])); bounds[1] != nil {
				dst = bounds[1].appendBare(append(dst, " to "...))
			}
		}
		return append(dst, ']')
	}
	if dst = append(dst, p.Op...); p.Op != PathDescend || p.Levels == [2]int{0, LastLevel} {
		return dst
	}
	if dst = appendLevel(append(dst, '{'), p.Levels[0]); p.Levels[0] != p.Levels[1] {
		dst = appendLevel(append(dst, " to "...), p.Levels[1])
	}
	return append(dst, '}')
}

func appendLevel(dst []byte, level int) []byte {
	if level == LastLevel {
		return append(dst, PathLast...)
	}
	return strconv.AppendInt(dst, int64(level), 10)
}
