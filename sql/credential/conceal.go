package credential

import (
	"regexp"
	"strconv"
	"strings"

	"github.com/freshet-db/freshet/sql/sqlerr"
)

// Mask stands for what is not shown.
const Mask = "********"

const (
	sensitiveWords = `password|passwd|secret|token|api_?key|signature|headers`
	// sensitiveParameter names, in a URL's query, more than an option would.
	sensitiveParameter = `(?:[\w-]*(?:` + sensitiveWords + `|key|credential)\w*|sig|auth|code)=`
	defining           = `(?:create|alter)\s+(?:or\s+replace\s+)?`
)

var (
	// A password may hold a slash or an @ that should have been escaped, so it runs to the last @.
	userPassword   = regexp.MustCompile(`(://[^:/\s]*:)\S+@`)
	queryPassword  = regexp.MustCompile(`(?i)(://\S*?[?&]` + sensitiveParameter + `|&` + sensitiveParameter + `)[^&\s"']+`)
	sensitiveName  = regexp.MustCompile(sensitiveWords)
	sensitiveQuery = regexp.MustCompile(`(?is)\b(?:` + defining + `secret\b|(?:` + defining + `(?:role|user|group|source|sink|function)|read_files)\b.*(?:` + sensitiveWords + `|://))`)
)

// ConcealURLs masks the passwords inside the URLs of a text.
func ConcealURLs(text string) string {
	if !strings.Contains(text, "://") {
		return text
	}
	return queryPassword.ReplaceAllString(userPassword.ReplaceAllString(text, "${1}"+Mask+"@"), "${1}"+Mask)
}

// ConcealOption returns the value of a connector's option as it may be shown.
func ConcealOption(name, value string) string {
	if sensitiveName.MatchString(name) {
		return Mask
	}
	return ConcealURLs(value)
}

// MayBeIn reports whether SQL, which need not be valid, may hold a password or a secret.
func MayBeIn(sql string) bool { return sensitiveQuery.MatchString(sql) }

// ConcealError masks the given values, and the passwords inside URLs. An error
// that has none, or is nil, is returned as it is.
func ConcealError(err error, values ...string) error {
	if err == nil {
		return nil
	}
	shown := *sqlerr.From(err)
	changed := false
	for _, field := range []*string{&shown.Message, &shown.Detail, &shown.Hint, &shown.Where} {
		text := *field
		for _, value := range values {
			if quoted := strconv.Quote(value); value != "" {
				text = strings.NewReplacer(quoted[1:len(quoted)-1], Mask, value, Mask).Replace(text)
			}
		}
		text = ConcealURLs(text)
		*field, changed = text, changed || text != *field
	}
	if !changed {
		return err
	}
	return &sqlerr.Error{Code: shown.Code, Message: shown.Message, Detail: shown.Detail, Hint: shown.Hint, Where: shown.Where, Position: shown.Position}
}
