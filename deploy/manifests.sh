#!/usr/bin/env bash
# Usage: deploy/manifests.sh DIRECTORY
# Renders the charts into plain manifests, for teams without Helm.
set -euo pipefail
out=$(cd "$1" && pwd)
cd "$(dirname "$0")/.."

# Drops Helm's comments and the namespace, so that kubectl's -n chooses it.
render() {
	echo "# Generated from the charts by \`make manifests\`. docs/kubernetes.md says what to change."
	helm template "$@" | sed -e '/^# Source: /d' -e '/^  namespace: /d' -e '/^$/d'
}

render room deploy/room-chart >"$out/room.yaml"
render sideboard charts/sideboard \
	--set image.repository=registry.example.com/sideboard \
	--set sql.default.secret=sideboard-sql \
	--set redis.default.secret=sideboard-redis \
	--set tokens.existingSecret=sideboard-tokens >"$out/backend.yaml"
