{{- $sidecar := index .Subcharts "sideboard-sidecar" -}}
apiVersion: apps/v1
kind: Deployment
metadata:
  name: {{ .Release.Name }}
spec:
  selector:
    matchLabels:
      app: {{ .Release.Name }}
  template:
    metadata:
      labels:
        app: {{ .Release.Name }}
    spec:
      {{- if $sidecar.Values.native }}
      initContainers:
        {{- include "sideboard-sidecar.container" $sidecar | nindent 8 }}
      {{- end }}
      containers:
        - name: room
          image: {{ .Values.image }}
          securityContext:
            runAsNonRoot: true
            allowPrivilegeEscalation: false
            capabilities: {drop: [ALL]}
            seccompProfile: {type: RuntimeDefault}
        {{- if not $sidecar.Values.native }}
        {{- include "sideboard-sidecar.container" $sidecar | nindent 8 }}
        {{- end }}
      {{- with include "sideboard-sidecar.volumes" $sidecar }}
      volumes:
        {{- . | nindent 8 }}
      {{- end }}
