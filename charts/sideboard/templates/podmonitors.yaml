{{- $monitor := .Values.monitoring.podMonitor }}
{{- if $monitor.enabled }}
{{- range $program, $port := dict "backend" "ops" "sidecar" "sideboard-ops" }}
---
apiVersion: monitoring.coreos.com/v1
kind: PodMonitor
metadata:
  {{- include "sideboard.metadata" (list $ (print "-" $program)) | nindent 2 }}
    {{- with $monitor.labels }}
    {{- toYaml . | nindent 4 }}
    {{- end }}
spec:
  {{- if eq $program "backend" }}
  selector:
    matchLabels:
      {{- include "sideboard.selector" (list $ "backend") | nindent 6 }}
  {{- else }}
  selector: {}
  namespaceSelector:
    matchNames: {{ $monitor.sidecarNamespaces | default (list $.Release.Namespace) | toJson }}
  {{- end }}
  podMetricsEndpoints:
    - port: {{ $port }}
      interval: {{ $monitor.interval }}
      relabelings:
        {{- /* The alerts and the dashboard tell the two programs apart by these job names. */}}
        - action: replace
          targetLabel: job
          replacement: sideboard-{{ $program }}
{{- end }}
{{- end }}
