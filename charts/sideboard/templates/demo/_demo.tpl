{{/* A variable that holds a demo store's password. Takes (list $ VARIABLE KEY). */}}
{{- define "sideboard.demo.password" -}}
- name: {{ index . 1 }}
  {{- include "sideboard-sidecar.fromSecret" (dict "secret" (printf "%s-demo" (include "sideboard.name" (first .))) "key" (last .)) | nindent 2 }}
{{- end }}

{{/* metadata, service and deployment take (list $ PART …), where PART is sql, redis or room. */}}
{{- define "sideboard.demo.metadata" -}}
{{- $root := first . }}
{{- $component := print "demo-" (index . 1) -}}
name: {{ include "sideboard.name" $root }}-{{ $component }}
namespace: {{ $root.Release.Namespace | quote }}
labels:
  {{- include "sideboard.labels" (list $root $component) | nindent 2 }}
{{- end }}

{{/* Takes (list $ PART PORT). */}}
{{- define "sideboard.demo.service" -}}
apiVersion: v1
kind: Service
metadata:
  {{- include "sideboard.demo.metadata" . | nindent 2 }}
spec:
  selector:
    {{- include "sideboard.selector" (list (first .) (print "demo-" (index . 1))) | nindent 4 }}
  ports:
    - port: {{ last . }}
{{- end }}

{{/* A Deployment of one pod, up to the pod's containers and volumes. Takes (list $ PART USER_ID). */}}
{{- define "sideboard.demo.deployment" -}}
{{- $component := list (first .) (print "demo-" (index . 1)) -}}
apiVersion: apps/v1
kind: Deployment
metadata:
  {{- include "sideboard.demo.metadata" . | nindent 2 }}
spec:
  strategy:
    type: Recreate
  selector:
    matchLabels:
      {{- include "sideboard.selector" $component | nindent 6 }}
  template:
    metadata:
      labels:
        {{- include "sideboard.selector" $component | nindent 8 }}
    spec:
      automountServiceAccountToken: false
      enableServiceLinks: false
      {{- with (first .).Values.imagePullSecrets }}
      imagePullSecrets:
        {{- toYaml . | nindent 8 }}
      {{- end }}
      securityContext:
        runAsNonRoot: true
        runAsUser: {{ last . }}
        runAsGroup: {{ last . }}
        fsGroup: {{ last . }}
        seccompProfile:
          type: RuntimeDefault
{{- end }}

{{- define "sideboard.demo.securityContext" -}}
securityContext:
  allowPrivilegeEscalation: false
  capabilities:
    drop: [ALL]
{{- end }}
