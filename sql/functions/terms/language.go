package terms

import (
	"maps"
	"slices"
	"strings"
	"sync"

	"github.com/blevesearch/snowballstem"
	"github.com/blevesearch/snowballstem/arabic"
	"github.com/blevesearch/snowballstem/danish"
	"github.com/blevesearch/snowballstem/dutch"
	"github.com/blevesearch/snowballstem/english"
	"github.com/blevesearch/snowballstem/finnish"
	"github.com/blevesearch/snowballstem/french"
	"github.com/blevesearch/snowballstem/german"
	"github.com/blevesearch/snowballstem/hungarian"
	"github.com/blevesearch/snowballstem/irish"
	"github.com/blevesearch/snowballstem/italian"
	"github.com/blevesearch/snowballstem/norwegian"
	"github.com/blevesearch/snowballstem/portuguese"
	"github.com/blevesearch/snowballstem/romanian"
	"github.com/blevesearch/snowballstem/russian"
	"github.com/blevesearch/snowballstem/spanish"
	"github.com/blevesearch/snowballstem/swedish"
	"github.com/blevesearch/snowballstem/tamil"
	"github.com/blevesearch/snowballstem/turkish"
)

// DefaultLanguage names the language of an index that names none.
const DefaultLanguage = "english"

// Language is a way to stem words. It is safe for concurrent use.
type Language struct {
	// stem is nil if words stay as they are.
	stem func(*snowballstem.Env) bool
	// dotlessI is set if the small letter of I is ı.
	dotlessI bool
	scanners sync.Pool
}

var languages = map[string]*Language{
	"simple":     {},
	"arabic":     {stem: arabic.Stem},
	"danish":     {stem: danish.Stem},
	"dutch":      {stem: dutch.Stem},
	"english":    {stem: english.Stem},
	"finnish":    {stem: finnish.Stem},
	"french":     {stem: french.Stem},
	"german":     {stem: german.Stem},
	"hungarian":  {stem: hungarian.Stem},
	"irish":      {stem: irish.Stem},
	"italian":    {stem: italian.Stem},
	"norwegian":  {stem: norwegian.Stem},
	"portuguese": {stem: portuguese.Stem},
	"romanian":   {stem: romanian.Stem},
	"russian":    {stem: russian.Stem},
	"spanish":    {stem: spanish.Stem},
	"swedish":    {stem: swedish.Stem},
	"tamil":      {stem: tamil.Stem},
	"turkish":    {stem: turkish.Stem, dotlessI: true},
}

// LanguageOf finds a language by its name, in any case.
func LanguageOf(name string) (*Language, bool) {
	language, ok := languages[strings.ToLower(name)]
	return language, ok
}

// Languages lists the names that LanguageOf knows, in order.
func Languages() []string { return slices.Sorted(maps.Keys(languages)) }
