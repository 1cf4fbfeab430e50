{{- if not .Values.tokens.existingSecret }}
{{ include "sideboard.keptSecret" (list . "-tokens" (list "service-token" "admin-token")) }}
{{- end }}
