apiVersion: v2
name: room
description: An example of a team's own chart, with the Sideboard sidecar added
version: 0.1.0
dependencies:
  - name: sideboard-sidecar
    version: 0.1.0
