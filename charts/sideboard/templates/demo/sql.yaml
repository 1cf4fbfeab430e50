{{- if .Values.demo.enabled }}
{{- $persistence := .Values.demo.persistence }}
{{ include "sideboard.demo.service" (list . "sql" 3306) }}
---
{{ include "sideboard.demo.deployment" (list . "sql" 999) }}
      containers:
        - name: mariadb
          image: {{ .Values.demo.mariadbImage | quote }}
          env:
            - {name: MARIADB_DATABASE, value: sideboard}
            - {name: MARIADB_USER, value: sideboard}
            - {name: MARIADB_ROOT_HOST, value: localhost}
            {{- include "sideboard.demo.password" (list . "MARIADB_PASSWORD" "sql") | nindent 12 }}
            {{- include "sideboard.demo.password" (list . "MARIADB_ROOT_PASSWORD" "sql-root") | nindent 12 }}
          readinessProbe:
            exec:
              command: [healthcheck.sh, --connect, --innodb_initialized]
            periodSeconds: 3
            timeoutSeconds: 3
          resources:
            requests: {cpu: 100m, memory: 256Mi}
            limits: {memory: 768Mi}
          {{- include "sideboard.demo.securityContext" . | nindent 10 }}
          volumeMounts:
            - {name: data, mountPath: /var/lib/mysql}
      volumes:
        - name: data
          {{- if $persistence.enabled }}
          persistentVolumeClaim:
            claimName: {{ include "sideboard.name" . }}-demo-sql
          {{- else }}
          emptyDir: {}
          {{- end }}
{{- if $persistence.enabled }}
---
apiVersion: v1
kind: PersistentVolumeClaim
metadata:
  {{- include "sideboard.demo.metadata" (list . "sql") | nindent 2 }}
spec:
  accessModes: [ReadWriteOnce]
  {{- with $persistence.storageClass }}
  storageClassName: {{ . | quote }}
  {{- end }}
  resources:
    requests:
      storage: {{ $persistence.size }}
{{- end }}
{{- end }}
