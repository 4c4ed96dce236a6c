{{- /*
Whoever writes a policy lends it only what they may `use`. Every right is looked up in the host's namespace, so that
one Role holds them all. An expression can afford two lookups and a policy 28, so each check has its own expression.
*/}}

{{- /* A check for a right. Takes (list $ WHEN GROUP RESOURCE NAME); WHEN and NAME are in CEL, and no NAME means all. */}}
{{- define "tenon.needsUse" }}
{{- $namespace := (first .).Release.Namespace }}
{{- $group := index . 2 }}
{{- $name := index . 4 }}
{{- $resource := splitList "/" (index . 3) }}
{{- $check := printf "authorizer.group('%s').resource('%s')" $group (first $resource) }}
{{- range rest $resource }}{{ $check = printf "%s.subresource('%s')" $check . }}{{ end }}
{{- $check = printf "%s.namespace('%s')" $check $namespace }}
{{- with $name }}{{ $check = printf "%s.name(%s)" $check . }}{{ end }}
{{- with index . 1 }}{{ $check = printf "!(%s) || %s" . $check }}{{ end }}
{{- $which := ternary "(all of them)" (printf "named ' + %s + '" $name) (empty $name) }}
    - expression: >-
        {{ $check }}.check('use').allowed()
      messageExpression: >-
        'this needs the verb use on {{ index . 3 }} {{ $which }}{{ with $group }} of the group {{ . }}{{ end }} in the namespace {{ $namespace }}'
      reason: Forbidden
{{- end }}

{{- /* The binding of a policy, and the start of that policy. Takes (list $ NAME OPERATIONS RESOURCE). */}}
{{- define "tenon.admissionPolicy" }}
{{- $root := first . }}
{{- $name := printf "%s-%s.%s" (include "tenon.name" $root) (index . 1) $root.Release.Namespace }}
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicyBinding
metadata:
  {{- include "tenon.metadata" (list $root $name "") | nindent 2 }}
spec:
  policyName: {{ quote $name }}
  validationActions: [Deny]
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata:
  {{- include "tenon.metadata" (list $root $name "") | nindent 2 }}
spec:
  failurePolicy: Fail
  matchConstraints:
    resourceRules:
      - apiGroups: [tenon.dev]
        apiVersions: ["*"]
        operations: {{ toJson (index . 2) }}
        resources: [{{ index . 3 }}]
{{- end }}

{{- $admission := .Values.admission | default dict }}
{{- if dig "enabled" true $admission }}
{{- $others := $admission.otherShards | default list }}
{{- range $others }}
{{- if hasKey $.Values.shards . }}
{{- fail (printf "the shard %s is in both shards and admission.otherShards" .) }}
{{- end }}
{{- end }}
{{- $shardOf := "(%[1]s.metadata.?labels[?'tenon.dev/shard'].orValue('') == '' ? 'default' : %[1]s.metadata.labels['tenon.dev/shard'])" }}
{{- $shard := printf $shardOf "object" }}
{{- $oldShard := printf $shardOf "oldObject" }}

{{- include "tenon.admissionPolicy" (list . "spec" (list "CREATE" "UPDATE") "reconcilepolicies") }}
  matchConditions:
    {{- with $others }}
    - name: is-or-was-ours
      expression: >-
        !({{ $shard }} in {{ toJson . }}) ||
        oldObject != null && !({{ $oldShard }} in {{ toJson . }})
    {{- end }}
    - name: changes-more-than-state
      expression: >-
        oldObject == null ||
        {{ $shard }} !=
        {{ $oldShard }} ||
        dyn(oldObject.spec).exists(key, key != 'state' && !(key in dyn(object.spec))) ||
        dyn(object.spec).exists(key, key != 'state' &&
        (!(key in dyn(oldObject.spec)) || dyn(object.spec)[key] != dyn(oldObject.spec)[key]))
  variables:
    - name: activeAccount
      expression: >-
        oldObject == null ? '' : oldObject.?status.?active.?serviceAccountName.orValue('')
    - name: members
      expression: >-
        object.spec.?clusters.orValue([]).map(member, member.kubeconfigSecret)
  validations:
    {{- include "tenon.needsUse" (list . "" "" "serviceaccounts" "object.spec.serviceAccountName") }}
    # The active revision runs on as its own account, and deletionPolicy is carried out as that.
    {{- include "tenon.needsUse" (list . "variables.activeAccount != ''" "" "serviceaccounts" "variables.activeAccount") }}
    {{- range list "object.spec.module.oci.pullSecret" "object.spec.serve.tlsSecret" }}
    {{- include "tenon.needsUse" (list $ (printf "%s.hasValue()" (replace "." ".?" .)) "" "secrets" .) }}
    {{- end }}
    {{- $listed := 8 }}
    {{- range until $listed }}
    {{- include "tenon.needsUse" (list $ (printf "size(variables.members) > %d" .) "" "secrets" (printf "variables.members[%d]" .)) }}
    {{- end }}
    {{- include "tenon.needsUse" (list . (printf "size(variables.members) > %d" $listed) "" "secrets" "") }}
    {{- include "tenon.needsUse" (list . "size(object.spec.?egress.orValue([])) > 0" "tenon.dev" "reconcilepolicies/egress" "object.metadata.name") }}
    {{- include "tenon.needsUse" (list . "object.spec.?serve.?port.hasValue()" "tenon.dev" "ports" "string(object.spec.serve.port)") }}
    # The active revision moves too, and under another host its names stand for other accounts and Secrets.
    {{- include "tenon.needsUse" (list . (printf "oldObject != null && %s != %s" $shard $oldShard) "tenon.dev" "reconcilepolicies/shard" "object.metadata.name") }}

{{- include "tenon.admissionPolicy" (list . "status" (list "UPDATE") "reconcilepolicies/status") }}
  matchConditions:
    - name: is-ours
      expression: >-
        {{ $shard }} in {{ keys .Values.shards | sortAlpha | toJson }}
    - name: changes-a-revision
      expression: >-
        ['active', 'candidate', 'converter', 'history', 'resolvedRefs'].exists(key,
        dyn(object).?status[?key] != dyn(oldObject).?status[?key])
  validations:
    - expression: >-
        authorizer.group('').resource('serviceaccounts').namespace('{{ .Release.Namespace }}').check('impersonate').allowed()
      message: >-
        the revisions in status are what runs, so changing them needs the host's own right:
        the verb impersonate on serviceaccounts in the namespace {{ .Release.Namespace }}
      reason: Forbidden

{{- range $action, $resource := dict "explain" "explanations" "record" "passrecordings" }}
{{- include "tenon.admissionPolicy" (list $ $action (list "CREATE") $resource) }}
  matchConditions:
    - name: is-ours
      expression: request.namespace == '{{ $.Release.Namespace }}'
  validations:
    {{- include "tenon.needsUse" (list $ "" "tenon.dev" (printf "reconcilepolicies/%s" $action) "object.spec.policy") }}
{{- end }}
{{- end }}
