apiVersion: v1
kind: ConfigMap
metadata:
  {{- include "sideboard.metadata" (list . "-boards") | nindent 2 }}
data:
  boards.json: |
    {{- include "sideboard.boardsFile" . | nindent 4 }}
