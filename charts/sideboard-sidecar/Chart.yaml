apiVersion: v2
name: sideboard-sidecar
description: Adds the Sideboard leaderboard sidecar to your own pods with one include
type: library
version: 0.1.0
appVersion: 0.1.0
keywords: [leaderboard, sidecar, redis]
