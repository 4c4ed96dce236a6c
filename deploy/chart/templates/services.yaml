{{- $name := include "tenon.name" . }}
{{- if .Values.metrics.service.enabled }}
---
apiVersion: v1
kind: Service
metadata:
  {{- include "tenon.metadata" (list . (printf "%s-metrics" $name)) | nindent 2 }}
  {{- with .Values.metrics.service.annotations }}
  annotations:
    {{- toYaml . | nindent 4 }}
  {{- end }}
spec:
  # Each replica has figures of its own.
  clusterIP: None
  selector:
    {{- include "tenon.selector" . | nindent 4 }}
  ports:
    - {name: metrics, port: {{ .Values.metrics.port }}, targetPort: metrics}
{{- end }}

{{- $services := deepCopy (.Values.services | default dict) }}
{{- range $policy, $it := .Values.policies }}
{{- if and $it.enabled $it.serve }}
{{- $service := $it.serviceName | default (printf "%s-%s" $name $policy) }}
{{- if hasKey $services $service }}
{{- fail (printf "policies.%s needs the Service %s, and that name is taken" $policy $service) }}
{{- end }}
{{- $_ := set $services $service (dict "port" $it.serve.port "shard" $it.shard "aliases" (and $it.serviceAliases $it.namespaces)) }}
{{- end }}
{{- end }}

{{- range $service, $it := $services }}
{{- $target := int ($it.targetPort | default $it.port) }}
{{- if eq $target (int $.Values.metrics.port) }}
{{- fail (printf "the Service %s leads to port %d, which is metrics.port" $service $target) }}
{{- end }}
---
apiVersion: v1
kind: Service
metadata:
  {{- include "tenon.metadata" (list $ $service) | nindent 2 }}
  {{- with $it.annotations }}
  annotations:
    {{- toYaml . | nindent 4 }}
  {{- end }}
spec:
  selector:
    {{- include "tenon.shardSelector" (list $ $it.shard) | nindent 4 }}
  ports:
    - {name: serve, port: {{ $it.port }}, targetPort: {{ $target }}}
{{- range without ($it.aliases | default list) $.Release.Namespace }}
---
apiVersion: v1
kind: Service
metadata:
  {{- include "tenon.metadata" (list $ $service .) | nindent 2 }}
spec:
  type: ExternalName
  externalName: {{ $service }}.{{ $.Release.Namespace }}.svc.{{ $.Values.host.clusterDomain }}
{{- end }}
{{- end }}
