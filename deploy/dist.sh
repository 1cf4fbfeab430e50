#!/usr/bin/env bash
# Usage: deploy/dist.sh VERSION OS/ARCH...
# Builds a release archive for each target into dist/, and lists their checksums in SHA256SUMS.
set -euo pipefail
cd "$(dirname "$0")/.."
version=$1
shift

stage=$(mktemp -d)
trap 'rm -rf "$stage"' EXIT
mkdir -p dist
for target in "$@"; do
	name=sideboard_${version}_${target/\//_}
	CGO_ENABLED=0 GOOS=${target%/*} GOARCH=${target#*/} \
		go build -trimpath -ldflags "-s -w -X main.version=$version" -o "$stage/$name/sideboard" ./cmd/sideboard
	cp -R LICENSE README.md docs "$stage/$name"
	tar -C "$stage" -czf "dist/$name.tar.gz" "$name"
	echo "dist/$name.tar.gz"
done
cd dist
shasum -a 256 sideboard_"$version"_*.tar.gz >SHA256SUMS
