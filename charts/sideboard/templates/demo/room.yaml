{{- if .Values.demo.enabled }}
{{- /* The sidecar's own values, with those that connect it to this release filled in. */}}
{{- $values := deepCopy (index .Values "sideboard-sidecar") }}
{{- $_ := set $values "image" .Values.image }}
{{- $_ := set $values "backends" (list (include "sideboard.url" .)) }}
{{- $_ := set $values "redis" (include "sideboard.stores" . | fromJson).redis }}
{{- $_ := set $values "redisCA" .Values.redisCA }}
{{- $_ := set $values.serviceToken "secret" (include "sideboard.tokensSecret" .) }}
{{- $_ := set $values.backendCA "secret" ($values.backendCA.secret | default .Values.tls.secret) }}
{{- $password := include "sideboard.demo.password" (list . "DEMO_REDIS_PASSWORD" "redis") | fromYamlArray }}
{{- $_ := set $values "extraEnv" (concat $values.extraEnv $password) }}
{{- $sidecar := dict "Values" $values "Chart" .Chart }}
{{- include "sideboard.check" . }}
{{ include "sideboard.demo.deployment" (list . "room" 65532) }}
      {{- if $values.native }}
      initContainers:
        {{- include "sideboard-sidecar.container" $sidecar | nindent 8 }}
      {{- end }}
      containers:
        {{- if not $values.native }}
        {{- include "sideboard-sidecar.container" $sidecar | nindent 8 }}
        {{- end }}
        - name: room
          image: {{ .Values.demo.roomImage | quote }}
          command:
            - sh
            - -c
            - |
              {{- /* The kubelet reads $$ as one $, and would take $(…) for a variable of its own. */}}
              {{- .Files.Get "files/demo-room.sh" | trim | replace "$(" "$$(" | nindent 14 }}
          env:
            - {name: SIDECAR, value: "http://127.0.0.1:{{ int $values.ports.api }}"}
          resources:
            requests: {cpu: 20m, memory: 16Mi}
            limits: {memory: 64Mi}
          {{- include "sideboard.demo.securityContext" . | nindent 10 }}
      {{- with include "sideboard-sidecar.volumes" $sidecar }}
      volumes:
        {{- . | nindent 8 }}
      {{- end }}
{{- end }}
