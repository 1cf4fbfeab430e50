{{- if .Values.networkPolicy.enabled }}
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata:
  {{- include "sideboard.metadata" (list . "") | nindent 2 }}
spec:
  podSelector:
    matchLabels:
      {{- include "sideboard.selector" (list . "backend") | nindent 6 }}
  policyTypes: [Ingress]
  ingress:
    {{- /* A rule with an empty list of peers admits everyone, so an empty list gets no rule. */}}
    {{- range $port, $peers := dict "api" .Values.networkPolicy.clients "ops" .Values.networkPolicy.scrapers }}
    {{- if $peers }}
    - ports:
        - port: {{ $port }}
      from:
        {{- toYaml $peers | nindent 8 }}
    {{- end }}
    {{- end }}
{{- end }}
