package functions

import "github.com/freshet-db/freshet/sql/types"

func concatenations() []*Function {
	joined := func(c *Call, a, b []byte) ([]byte, error) { return append(append(c.scratch(), a...), b...), nil }
	joinedAsText := func(c *Call, row int) ([]byte, error) {
		return appendAsText(appendAsText(c.scratch(), c, c.Args[0], row), c, c.Args[1], row), nil
	}
	variadic := func(f *Function) *Function { return f.variadic().seeingNulls().infallible().with(ZoneDependent) }
	return []*Function{
		contextual2("||", text, text, text, joined).infallible(),
		contextual2("||", bytea, bytea, bytea, joined).infallible(),
		rowwise("||", kinds(types.Text, anyNonArray), text, joinedAsText).infallible().with(ZoneDependent),
		rowwise("||", kinds(anyNonArray, types.Text), text, joinedAsText).infallible().with(ZoneDependent),
		variadic(rowwise("concat", kinds(types.Unknown), text, func(c *Call, row int) ([]byte, error) {
			return joinTextForms(c, c.Args, row, nil), nil
		})),
		variadic(rowwise("concat_ws", kinds(types.Text, types.Unknown), text, func(c *Call, row int) ([]byte, error) {
			if c.Args[0].IsNull(row) {
				return nil, errNull
			}
			return joinTextForms(c, c.Args[1:], row, c.Args[0].Bytes(row)), nil
		})),
	}
}

// joinTextForms skips NULLs.
func joinTextForms(c *Call, args []*types.Vector, row int, separator []byte) []byte {
	result := c.scratch()
	var before []byte
	for _, arg := range args {
		if !arg.IsNull(row) {
			result, before = types.FormatText(append(result, before...), arg, row, c.Env.Zone), separator
		}
	}
	return result
}
