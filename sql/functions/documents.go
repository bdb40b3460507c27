package functions

import (
	"errors"
	"strings"

	"github.com/freshet-db/freshet/sql/functions/internal/document"
	"github.com/freshet-db/freshet/sql/functions/terms"
	"github.com/freshet-db/freshet/sql/sqlerr"
	"github.com/freshet-db/freshet/sql/types"
)

// documentFunctions lead from a file to the terms that it is searched by.
func documentFunctions() []*Function {
	family := []*Function{
		rowwise("document_text", kinds(types.Bytea), text, readDocument),
		rowwise("document_text", kinds(types.Bytea, types.Text), text, readDocument),
		rowwise("document_text", kinds(types.Text, types.Text), text, readDocument),
		rowwise("bm25_terms", kinds(types.Text), texts, listTerms).infallible(),
		rowwise("bm25_terms", kinds(types.Text, types.Text), texts, listTerms),
	}
	for count := 1; count <= 3; count++ {
		f := generating("chunks", kinds(types.Text, types.Int4, types.Int4)[:count], record, generateChunks)
		f.Columns = []types.Field{{Name: "ordinal", Type: types.Of(types.Int4)}, {Name: "text", Type: types.Of(types.Text)}}
		family = append(family, f)
	}
	return family
}

func readDocument(c *Call, row int) ([]byte, error) {
	path, subject := "", "document"
	if len(c.Args) > 1 {
		path = string(c.Args[1].Bytes(row))
		subject += ` "` + path + `"`
	}
	read, err := document.Text(c.Args[0].Bytes(row), path)
	if unreadable, ok := errors.AsType[*document.Unreadable](err); ok {
		return nil, sqlerr.New(sqlerr.UnreadableDocument, "%s cannot be read: %s", subject, unreadable.Reason).
			WithDetail("%s", path).WithHint("%s", unreadable.Hint)
	}
	return append(c.scratch(), read...), err
}

func listTerms(c *Call, row int) (types.ArrayValue, error) {
	name := terms.DefaultLanguage
	if len(c.Args) > 1 {
		name = string(c.Args[1].Bytes(row))
	}
	language, ok := terms.LanguageOf(name)
	if !ok {
		return types.ArrayValue{}, sqlerr.New(sqlerr.InvalidParameterValue, "language %q is not known", name).
			WithHint("The languages are %s.", strings.Join(terms.Languages(), ", "))
	}
	var items []byte
	count := 0
	language.Each(c.Args[0].Bytes(row), func(term []byte) { items, count = types.AppendBytesItem(items, term), count+1 })
	return types.ListOf(items, count), nil
}
