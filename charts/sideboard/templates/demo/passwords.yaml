{{- if .Values.demo.enabled }}
{{ include "sideboard.keptSecret" (list . "-demo" (list "sql" "sql-root" "redis")) }}
{{- end }}
