{{- /*
Helm deletes no policy, because that takes the host and the policy's account, which would go at the same moment. So it
must not delete the account and its roles either, as a rollback would. Instead, an upgrade empties the roles that are
no longer needed and stops keeping them, and the next one deletes them.
*/}}
{{- $liveRoles := list }}
{{- if .Release.IsUpgrade }}
{{- range list "ClusterRole" "Role" }}
{{- $liveRoles = concat $liveRoles ((lookup "rbac.authorization.k8s.io/v1" . "" "").items | default list) }}
{{- end }}
{{- end }}

{{- range $policy, $it := .Values.policies }}
{{- $account := printf "%s-%s" (include "tenon.name" $) $policy }}
{{- $grant := dict "root" $ "account" $account "name" (printf "tenon:%s:%s:%s" $.Release.Namespace $account $policy) }}
{{- $rulesByNamespace := dict }}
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
    helm.sh/resource-policy: keep
    # Argo CD then applies it after its account, and prunes it before.
    argocd.argoproj.io/sync-wave: "1"
    tenon.dev/host-image: {{ include "tenon.image" $ | quote }}
spec:
  {{- toYaml $spec | nindent 2 }}
---
apiVersion: v1
kind: ServiceAccount
metadata:
  {{- include "tenon.metadata" (list $ $account) | nindent 2 }}
  annotations: {helm.sh/resource-policy: keep}
automountServiceAccountToken: false

{{- /* What egress rules read, by namespace. The names that have none are under "". */}}
{{- $reads := dict }}
{{- range $field := list "secrets" "configMaps" }}
{{- $names := dict }}
{{- range $it.egress }}
{{- range get . $field | default list }}
{{- $namespace := ternary (dir .) "" (contains "/" .) }}
{{- $_ := set $names $namespace (append (get $names $namespace | default list) (base .)) }}
{{- end }}
{{- end }}
{{- range $namespace, $all := $names }}
{{- $rule := dict "apiGroups" (list "") "resources" (list (lower $field)) "verbs" (list "get") }}
{{- if not (contains "*" (join "" $all)) }}{{ $_ := set $rule "resourceNames" (uniq $all | sortAlpha) }}{{ end }}
{{- $_ := set $reads $namespace (append (get $reads $namespace | default list) $rule) }}
{{- end }}
{{- end }}
{{- $more := get $reads "" | default list }}
{{- $rules := get ($.Files.Get "generated/rules.yaml" | fromYaml) $policy }}
{{- with ternary (concat $rules.everywhere $more) $rules.clusterScoped (empty $it.namespaces) }}
{{- $_ := set $rulesByNamespace "" . }}
{{- end }}
{{- range $it.namespaces }}
{{- $_ := set $rulesByNamespace . (concat $rules.namespaced $more) }}
{{- end }}
{{- range $namespace, $read := omit $reads "" }}
{{- $_ := set $rulesByNamespace $namespace (concat (get $rulesByNamespace $namespace | default list) $read) }}
{{- end }}

{{- else if and $.Release.IsUpgrade ($.Capabilities.APIVersions.Has "tenon.dev/v1alpha1/ReconcilePolicy") }}
{{- if include "tenon.owns" (list $ (lookup "tenon.dev/v1alpha1" "ReconcilePolicy" "" $policy)) }}
{{- fail (printf "policies.%s is not enabled, but the policy exists and needs its account in order to go. Enable it, or first run: kubectl delete rp %s" $policy $policy) }}
{{- end }}
{{- if include "tenon.keeps" (list $ (lookup "v1" "ServiceAccount" $.Release.Namespace $account)) }}
---
apiVersion: v1
kind: ServiceAccount
metadata:
  {{- include "tenon.metadata" (list $ $account) | nindent 2 }}
automountServiceAccountToken: false
{{- end }}
{{- end }}

{{- range $namespace, $rules := $rulesByNamespace }}
{{- include "tenon.grant" (merge (dict "rules" $rules "namespace" $namespace "keep" true) $grant) }}
{{- end }}
{{- range $liveRoles }}
{{- $namespace := .metadata.namespace | default "" }}
{{- if and (eq .metadata.name $grant.name) (not (hasKey $rulesByNamespace $namespace)) (include "tenon.keeps" (list $ .)) }}
{{- include "tenon.grant" (merge (dict "rules" list "namespace" $namespace) $grant) }}
{{- end }}
{{- end }}
{{- end }}
