{{- $options := .Values.monitoring.rules }}
{{- if $options.enabled }}
{{- $file := .Files.Get "files/alerts.yaml" | replace "docs/runbook.md" $options.runbookURL | fromYaml }}
{{- $unknown := $options.disabled }}
{{- range $group := $file.groups }}
  {{- $kept := list }}
  {{- range $group.rules }}
    {{- if has .alert $options.disabled }}
      {{- $unknown = without $unknown .alert }}
    {{- else }}
      {{- $kept = append $kept . }}
    {{- end }}
  {{- end }}
  {{- $_ := set $group "rules" $kept }}
{{- end }}
{{- with $unknown }}
  {{- fail (printf "monitoring.rules.disabled names no such alert: %s" (join ", " .)) }}
{{- end }}
apiVersion: monitoring.coreos.com/v1
kind: PrometheusRule
metadata:
  {{- include "sideboard.metadata" (list . "") | nindent 2 }}
    {{- with $options.labels }}
    {{- toYaml . | nindent 4 }}
    {{- end }}
spec:
  {{- toYaml $file | nindent 2 }}
{{- end }}
