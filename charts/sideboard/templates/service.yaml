apiVersion: v1
kind: Service
metadata:
  {{- include "sideboard.metadata" (list . "") | nindent 2 }}
  {{- with .Values.service.annotations }}
  annotations:
    {{- toYaml . | nindent 4 }}
  {{- end }}
spec:
  selector:
    {{- include "sideboard.selector" (list . "backend") | nindent 4 }}
  ports:
    - name: api
      port: {{ int .Values.ports.api }}
      targetPort: api
      appProtocol: {{ if .Values.tls.secret }}https{{ else }}http{{ end }}
