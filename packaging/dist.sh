#!/usr/bin/env bash
# dist.sh VERSION DIRECTORY [go build flag...] writes the archive for this machine's platform, and its checksum.
set -euo pipefail
version=$1
mkdir -p "$2"
out=$(cd "$2" && pwd)
shift 2
cd "$(dirname "$0")/.."

name="freshet-$version-$(go env GOOS)-$(go env GOARCH)"
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
root="$work/$name"
mkdir -p "$root/completions"

go build "$@" -ldflags "-X main.version=$version" -o "$root/freshet" ./cmd/freshet
packaging/notices.sh >"$root/THIRD_PARTY_NOTICES"
"$root/freshet" completion bash >"$root/completions/freshet.bash"
"$root/freshet" completion zsh >"$root/completions/_freshet"
"$root/freshet" completion fish >"$root/completions/freshet.fish"
cp packaging/freshet.service "$root"
# Only tracked files, since running an example leaves its output beside it.
git ls-files LICENSE README.md docs 'examples/*/*' | tar -cf - -T - | tar -xf - -C "$root"

tar -czf "$out/$name.tar.gz" --owner=0 --group=0 --numeric-owner -C "$work" "$name"
cd "$out"
if command -v sha256sum >/dev/null; then sha256sum "$name.tar.gz"; else shasum -a 256 "$name.tar.gz"; fi >"$name.tar.gz.sha256"
echo "$out/$name.tar.gz"
