{{- /*
Only crds/ is installed early enough for a release to hold ReconcilePolicy objects too, but Helm never upgrades it.
So the release adopts the same CRDs here. Helm allows that if they are marked as its own, and crds/ cannot be
templated, so its marks name the usual release. Any other is at least told when its CRDs are out of date.
*/}}
{{- if ne .Values.crds.manage "never" }}
{{- range $path, $_ := .Files.Glob "crds/*.yaml" }}
{{- $crd := $.Files.Get $path | fromYaml }}
{{- $live := lookup $crd.apiVersion $crd.kind "" $crd.metadata.name }}
{{- $managed := or (eq $.Values.crds.manage "always") (include "tenon.owns" (list $ $live)) }}
{{- if and $live (not (and $managed $.Release.IsUpgrade)) (ne (toJson $live.spec.versions) (toJson $crd.spec.versions)) }}
{{- fail (printf "the CRD %s is not this chart's, and this release cannot upgrade it. Run: helm show crds CHART | kubectl apply --server-side --force-conflicts -f -" $crd.metadata.name) }}
{{- end }}
{{- if or $managed (and $.Release.IsUpgrade (not $live)) }}
{{- include "tenon.keptCrd" $crd }}
{{- end }}
{{- end }}
{{- end }}
