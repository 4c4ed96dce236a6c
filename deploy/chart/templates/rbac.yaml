{{- $name := include "tenon.name" . }}
{{- $rules := .Files.Get "host-rules.yaml" | fromYaml }}
{{- $host := dict "root" . "account" $name "name" (printf "tenon:%s:%s" .Release.Namespace $name) -}}
apiVersion: v1
kind: ServiceAccount
metadata:
  {{- include "tenon.metadata" (list . $name) | nindent 2 }}
{{- include "tenon.grant" (merge (dict "rules" $rules.cluster) $host) }}
{{- if eq .Release.Namespace "default" }}
{{- include "tenon.grant" (merge (dict "rules" (concat $rules.own $rules.events) "namespace" "default") $host) }}
{{- else }}
{{- include "tenon.grant" (merge (dict "rules" $rules.own "namespace" .Release.Namespace) $host) }}
{{- include "tenon.grant" (merge (dict "rules" $rules.events "namespace" "default") $host) }}
{{- end }}
