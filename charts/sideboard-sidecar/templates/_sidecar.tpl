{{/*
The sidecar, as one item of a pod's initContainers (or of its containers, when native is false).
The argument is this chart's scope: (index .Subcharts "sideboard-sidecar").
*/}}
{{- define "sideboard-sidecar.container" -}}
{{- include "sideboard-sidecar.check" . -}}
{{- $values := .Values -}}
- name: sideboard
  {{- include "sideboard-sidecar.image" . | nindent 2 }}
  {{- if $values.native }}
  restartPolicy: Always
  {{- end }}
  args:
    - proxy
    - --listen=127.0.0.1:{{ int $values.ports.api }}
    - --ops-listen=:{{ int $values.ports.ops }}
    {{- range $values.backends }}
    - {{ printf "--backend=%s" . | quote }}
    {{- end }}
    - --refresh={{ $values.refresh }}
    - --hot-threshold={{ int $values.hotThreshold }}
    {{- include "sideboard-sidecar.processArgs" $values | nindent 4 }}
    {{- if not $values.native }}
    - --shutdown-delay={{ $values.shutdownDelay }}
    {{- end }}
    {{- with include "sideboard-sidecar.caArgs" (dict "backend" $values.backendCA "redis" $values.redisCA) | trim }}
    {{- . | nindent 4 }}
    {{- end }}
  env:
    {{- with $values.extraEnv }}
    {{- toYaml . | nindent 4 }}
    {{- end }}
    - name: SIDEBOARD_SERVICE_TOKEN
      {{- include "sideboard-sidecar.fromSecret" $values.serviceToken | nindent 6 }}
    {{- include "sideboard-sidecar.urlsEnv" (dict "flag" "REDIS" "path" "sideboard-sidecar.redis" "sources" $values.redis) | trim | nindent 4 }}
  ports:
    - name: sideboard-ops
      containerPort: {{ int $values.ports.ops }}
  {{- include "sideboard-sidecar.probes" (dict "port" "sideboard-ops" "startupSeconds" 60) | nindent 2 }}
  {{- include "sideboard-sidecar.resources" $values | nindent 2 }}
  securityContext:
    {{- toYaml $values.securityContext | nindent 4 }}
  {{- if include "sideboard-sidecar.volumes" . }}
  volumeMounts:
    {{- include "sideboard-sidecar.caMount" . | nindent 4 }}
  {{- end }}
{{- end }}

{{/* Items for the pod's volumes. There are none unless backendCA or redisCA is set. */}}
{{- define "sideboard-sidecar.volumes" -}}
{{- include "sideboard-sidecar.caVolume" (dict "backend" .Values.backendCA "redis" .Values.redisCA) }}
{{- end }}

{{/* Names every required value that is missing, in one message. */}}
{{- define "sideboard-sidecar.check" -}}
{{- if not (hasKey .Values "serviceToken") }}
  {{- fail "give sideboard-sidecar's templates their own scope: (index .Subcharts \"sideboard-sidecar\")" }}
{{- end }}
{{- $missing := list }}
{{- if not .Values.image.repository }}
  {{- $missing = append $missing "sideboard-sidecar.image.repository to where you pushed the image that `make image` builds" }}
{{- end }}
{{- if not .Values.backends }}
  {{- $missing = append $missing "sideboard-sidecar.backends to the backend's URL, such as [http://sideboard.sideboard.svc:7710]" }}
{{- end }}
{{- if not .Values.redis.default }}
  {{- $missing = append $missing "sideboard-sidecar.redis.default.url to the backend's Redis, or sideboard-sidecar.redis.default.secret to a Secret that holds its URL" }}
{{- end }}
{{- if not .Values.serviceToken.secret }}
  {{- $missing = append $missing "sideboard-sidecar.serviceToken.secret to the Secret that holds the backend's service token" }}
{{- end }}
{{- include "sideboard-sidecar.failIfMissing" $missing }}
{{- end }}
