{{- if .Values.monitoring.dashboard.enabled }}
apiVersion: v1
kind: ConfigMap
metadata:
  {{- include "sideboard.metadata" (list . "-dashboard") | nindent 2 }}
    {{- with .Values.monitoring.dashboard.labels }}
    {{- toYaml . | nindent 4 }}
    {{- end }}
data:
  sideboard.json: |
    {{- .Files.Get "files/dashboard.json" | nindent 4 }}
{{- end }}
