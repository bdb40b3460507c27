#!/usr/bin/env bash
# Prints the licences of all that is linked into the binary. It fails for a module that has none.
set -euo pipefail
cd "$(dirname "$0")/.."

section() {
	printf '\n======== %s\n\n' "$1"
	cat "$2"
}

echo "Freshet includes the following software, under these terms."
goroot=$(go env GOROOT)
for licence in "$goroot/LICENSE" "$goroot/../LICENSE" "/usr/share/doc/golang-$(go env GOVERSION | cut -c3-6)-go/copyright"; do
	[ ! -f "$licence" ] || break
done
section "Go" "$licence"

go list -deps -f '{{with .Module}}{{if not .Main}}{{.Path}} {{.Version}} {{.Dir}}{{end}}{{end}}' ./cmd/freshet | sort -u |
	while read -r module version dir; do
		[ -n "$module" ] || continue
		files=$(find "$dir" -type f -not -path '*/testdata/*' -not -name '*.go' \
			\( -iname 'licen[sc]e*' -o -iname 'copying*' -o -iname 'copyright*' -o -iname 'notice*' -o -iname 'unlicense' \) | sort)
		[ -n "$files" ] || { echo "$module has no licence file" >&2; exit 1; }
		while read -r file; do
			section "$module $version: ${file#"$dir"/}" "$file"
		done <<<"$files"
	done

section "The console's page" console/assets/licenses.txt
