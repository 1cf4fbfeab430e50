apiVersion: v2
name: sideboard
description: The rank service behind Sideboard's leaderboard sidecars
type: application
version: 0.1.0
appVersion: 0.1.0
keywords: [leaderboard, redis, mysql]
dependencies:
  # Linked from charts/, so that the chart installs straight from a checkout.
  - name: sideboard-sidecar
    version: 0.1.0
