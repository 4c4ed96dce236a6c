{{- range $policy, $it := .Values.policies }}
{{- $account := printf "%s-%s" (include "tenon.name" $) $policy }}
{{- if $it.enabled }}

{{- if $it.installCrds }}
{{- range $path, $_ := $.Files.Glob (printf "generated/crds/%s/*.yaml" $policy) }}
{{- include "tenon.keptCrd" ($.Files.Get $path | fromYaml) }}
{{- end }}
{{- end }}

{{- $spec := omit $it "enabled" "installCrds" "shard" "serviceName" "serviceAliases" | deepCopy }}
{{- $_ := set $spec "module" (dict "file" (dict "path" (printf "%s.wasm" $policy))) }}
{{- $_ := set $spec "serviceAccountName" $account }}
{{- if and (eq $policy "bitflow") $it.serve }}
{{- $api := dict "apiHost" (printf "%s.%s.svc" ($it.serviceName | default $account) $.Release.Namespace) "apiPort" $it.serve.port }}
{{- $_ := set $spec "settings" (merge ($spec.settings | default dict) $api) }}
{{- end }}
{{- $_ := include "tenon.shardSelector" (list $ $it.shard) }}
---
apiVersion: tenon.dev/v1alpha1
kind: ReconcilePolicy
metadata:
  {{- include "tenon.metadata" (list $ $policy "") | nindent 2 }}
    {{- if ne ($it.shard | default "default") "default" }}
    tenon.dev/shard: {{ quote $it.shard }}
    {{- end }}
  annotations:
    # Deleting a policy takes the host and the policy's account, which Helm would delete at the same moment.
    helm.sh/resource-policy: keep
spec:
  {{- toYaml $spec | nindent 2 }}
---
apiVersion: v1
kind: ServiceAccount
metadata:
  {{- include "tenon.metadata" (list $ $account) | nindent 2 }}
automountServiceAccountToken: false

{{- $secrets := list }}
{{- range $it.egress }}{{ $secrets = concat $secrets (.secrets | default list) }}{{ end }}
{{- $more := list }}
{{- if $secrets }}
{{- $rule := dict "apiGroups" (list "") "resources" (list "secrets") "verbs" (list "get") }}
{{- if not (contains "*" (join "" $secrets)) }}{{ $_ := set $rule "resourceNames" (uniq $secrets | sortAlpha) }}{{ end }}
{{- $more = list $rule }}
{{- end }}
{{- $rules := get ($.Files.Get "generated/rules.yaml" | fromYaml) $policy }}
{{- $grant := dict "root" $ "account" $account "name" (printf "tenon:%s:%s:%s" $.Release.Namespace $account $policy) }}
{{- with ternary (concat $rules.everywhere $more) $rules.clusterScoped (empty $it.namespaces) }}
{{- include "tenon.grant" (merge (dict "rules" .) $grant) }}
{{- end }}
{{- range $it.namespaces }}
{{- include "tenon.grant" (merge (dict "rules" (concat $rules.namespaced $more) "namespace" .) $grant) }}
{{- end }}

{{- else if and $.Release.IsUpgrade ($.Capabilities.APIVersions.Has "tenon.dev/v1alpha1/ReconcilePolicy") }}
{{- if include "tenon.owns" (list $ (lookup "tenon.dev/v1alpha1" "ReconcilePolicy" "" $policy)) }}
{{- fail (printf "policies.%s is not enabled, but the policy exists and needs its account in order to go. First run: kubectl delete rp %s" $policy $policy) }}
{{- end }}
{{- end }}
{{- end }}
