{{- if .Values.demo.enabled }}
{{ include "sideboard.demo.service" (list . "redis" 6379) }}
---
{{ include "sideboard.demo.deployment" (list . "redis" 999) }}
      containers:
        - name: redis
          image: {{ .Values.demo.redisImage | quote }}
          args: [redis-server, --requirepass, $(PASSWORD), --save, "", --maxmemory, 96mb, --maxmemory-policy, volatile-lru]
          env:
            {{- include "sideboard.demo.password" (list . "PASSWORD" "redis") | nindent 12 }}
          readinessProbe:
            tcpSocket: {port: 6379}
            periodSeconds: 2
          resources:
            requests: {cpu: 50m, memory: 64Mi}
            limits: {memory: 192Mi}
          {{- include "sideboard.demo.securityContext" . | nindent 10 }}
{{- end }}
