package files

import (
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/freshet-db/freshet/internal/objects"
)

// pattern is a resolved address: an absolute glob or one under s3://, in which ** stands for any
// number of directories and a backslash makes the next character literal. The
// address of a directory ends in a slash. A directory that matches is read with
// all that is below it.
type pattern struct {
	// root is the directory that must exist.
	root string
	// segments are what follows root.
	segments []string
}

var (
	escapeGlob   = strings.NewReplacer(`*`, `\*`, `?`, `\?`, `[`, `\[`, `\`, `\\`).Replace
	unescapeGlob = strings.NewReplacer(`\*`, `*`, `\?`, `?`, `\[`, `[`, `\\`, `\`).Replace
)

func isLiteral(segment string) bool { return escapeGlob(unescapeGlob(segment)) == segment }

func parsePattern(address string) pattern {
	if objects.IsRemote(address) && strings.Count(address, "/") == 2 {
		address += "/"
	}
	segments := strings.Split(address, "/")
	fixed := 0
	for fixed < len(segments)-1 && isLiteral(segments[fixed]) {
		fixed++
	}
	root := unescapeGlob(strings.Join(segments[:fixed], "/"))
	if !objects.IsRemote(address) {
		root = filepath.Clean("/" + root)
	}
	return pattern{root: root, segments: slices.DeleteFunc(segments[fixed:], func(segment string) bool { return segment == "" })}
}

func (p pattern) isRemote() bool { return objects.IsRemote(p.root) }

// namesOneFile holds in a bucket also for a prefix without its last slash.
func (p pattern) namesOneFile() bool { return len(p.segments) == 1 && isLiteral(p.segments[0]) }

// fixedPrefix returns what every name below the root begins with.
func (p pattern) fixedPrefix() string {
	switch {
	case len(p.segments) == 0:
		return ""
	case isLiteral(p.segments[0]):
		return unescapeGlob(p.segments[0])
	}
	return p.segments[0][:strings.IndexAny(p.segments[0], `*?[\`)]
}

// Matches reports whether a source with a resolved address would read a file at
// an absolute path, also by way of symbolic links. The file need not exist.
func Matches(address, path string) bool {
	p := parsePattern(address)
	if p.isRemote() || objects.IsRemote(path) {
		return p.matches(path)
	}
	path = filepath.Clean(path)
	linked := pattern{root: followLinks(p.root), segments: p.segments}
	return p.matches(path) || linked.matches(followLinks(path)) || followLinks(unescapeGlob(address)) == followLinks(path)
}

// followLinks resolves the symbolic links in as much of a path as exists.
func followLinks(path string) string {
	if resolved, err := filepath.EvalSymlinks(path); err == nil {
		return resolved
	}
	if parent := filepath.Dir(path); parent != path {
		return filepath.Join(followLinks(parent), filepath.Base(path))
	}
	return path
}

func (p pattern) matches(path string) bool { return p.match(path, false) }

// leadsInto reports whether a file below a directory could match.
func (p pattern) leadsInto(directory string) bool { return p.match(directory, true) }

func (p pattern) match(path string, partly bool) bool {
	below, ok := strings.CutPrefix(path, strings.TrimSuffix(p.root, "/")+"/")
	return ok && matchSegments(p.segments, strings.Split(below, "/"), partly)
}

func matchSegments(segments, names []string, partly bool) bool {
	switch {
	case len(segments) == 0:
		return !slices.ContainsFunc(names, isIgnored)
	case len(names) == 0:
		return partly
	case segments[0] == "**":
		return matchSegments(segments[1:], names, partly) ||
			!isIgnored(names[0]) && matchSegments(segments, names[1:], partly)
	}
	// A name that would be ignored is read if the segment itself looks like one.
	matched, _ := filepath.Match(segments[0], names[0])
	return matched && (!isIgnored(names[0]) || isIgnored(segments[0])) && matchSegments(segments[1:], names[1:], partly)
}

// temporaryName matches what editors, downloaders and batch jobs leave beside
// their files. 4913 is the name with which Vim probes a directory.
var temporaryName = regexp.MustCompile(`^(~\$.*|#.*#|4913|sed[0-9A-Za-z]{6}|tmp[0-9a-z_]{8}|_SUCCESS|_temporary|_(common_|spark_)?metadata|_(committed|started)_.*|.*_\$folder\$|Thumbs\.db|desktop\.ini)$` +
	`|(?i)(~|___jb_(tmp|old)___|\.(te?mp([-._0-9].*)?|sw[opx]|part|partial|filepart|crdownload|bak|old|orig|new|lock))$`)

func isIgnored(name string) bool {
	if strings.HasPrefix(name, ".") {
		return true
	}
	// The expression is slow, and nearly every name is plainly data.
	plain := plainExtensions[filepath.Ext(name)] && name[0] != '~' && name[0] != '_' && strings.Count(name, ".") == 1
	return !plain && temporaryName.MatchString(name)
}

var plainExtensions = func() map[string]bool {
	plain := map[string]bool{}
	for _, f := range formats {
		for _, extension := range f.extensions {
			plain[extension] = true
		}
	}
	return plain
}()
