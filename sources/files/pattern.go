package files

import (
	"path/filepath"
	"regexp"
	"slices"
	"strings"
)

// pattern is a resolved address: an absolute glob, in which ** stands for any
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
	segments := strings.Split(address, "/")
	fixed := 0
	for fixed < len(segments)-1 && isLiteral(segments[fixed]) {
		fixed++
	}
	return pattern{
		root:     filepath.Clean("/" + unescapeGlob(strings.Join(segments[:fixed], "/"))),
		segments: slices.DeleteFunc(segments[fixed:], func(segment string) bool { return segment == "" }),
	}
}

// Matches reports whether a source with a resolved address would read a file at
// an absolute path, also by way of symbolic links. The file need not exist.
func Matches(address, path string) bool {
	p, path := parsePattern(address), filepath.Clean(path)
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
var temporaryName = regexp.MustCompile(`^(~\$.*|#.*#|4913|sed[0-9A-Za-z]{6}|tmp[0-9a-z_]{8}|_SUCCESS|_temporary|Thumbs\.db|desktop\.ini)$` +
	`|(?i)(~|___jb_(tmp|old)___|\.(te?mp([-._0-9].*)?|sw[opx]|part|partial|filepart|crdownload|bak|orig|new|lock))$`)

func isIgnored(name string) bool {
	if strings.HasPrefix(name, ".") {
		return true
	}
	// The expression is slow, and nearly every name is plainly data.
	plain := formatsByExtension[filepath.Ext(name)] != "" && strings.Count(name, ".") == 1 && name[0] != '~'
	return !plain && temporaryName.MatchString(name)
}

var formatsByExtension = map[string]string{
	".csv": "csv", ".tsv": "csv", ".json": "json", ".jsonl": "json", ".ndjson": "json",
	".txt": "text", ".log": "text", ".md": "text",
	".parquet": "parquet", ".avro": "avro", ".xlsx": "xlsx",
}
