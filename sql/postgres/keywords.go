package postgres

import (
	"slices"
	"strings"
	"sync"

	pg "github.com/pganalyze/pg_query_go/v6"
)

// Keyword is a word of the grammar.
type Keyword struct {
	Word string
	// Category is the letter that pg_get_keywords gives, and Meaning says it in words.
	Category, Meaning string
}

var keywordCategories = map[pg.KeywordKind][2]string{
	pg.KeywordKind_UNRESERVED_KEYWORD:     {"U", "unreserved"},
	pg.KeywordKind_COL_NAME_KEYWORD:       {"C", "unreserved (cannot be function or type name)"},
	pg.KeywordKind_TYPE_FUNC_NAME_KEYWORD: {"T", "reserved (can be function or type name)"},
	pg.KeywordKind_RESERVED_KEYWORD:       {"R", "reserved"},
}

// Keywords returns them all, in order. It finds them by scanning the name of each token.
var Keywords = sync.OnceValue(func() (keywords []Keyword) {
	for _, name := range pg.Token_name {
		word := strings.ToLower(strings.TrimSuffix(name, "_P"))
		if scanned, err := pg.Scan(word); err == nil && len(scanned.Tokens) == 1 {
			if category, ok := keywordCategories[scanned.Tokens[0].KeywordKind]; ok {
				keywords = append(keywords, Keyword{word, category[0], category[1]})
			}
		}
	}
	slices.SortFunc(keywords, func(a, b Keyword) int { return strings.Compare(a.Word, b.Word) })
	return slices.Compact(keywords)
})
