package document

import (
	"reflect"
	"slices"
	"strings"
)

// What the API server fills into built-in kinds, as JSON, by the names of a field's parent and of the field.
// A value that is the default only for some kinds has the kind before it.
var defaults = map[string]string{
	"spec.dnsPolicy":                      `"ClusterFirst"`,
	"spec.restartPolicy":                  `"Always"`,
	"spec.schedulerName":                  `"default-scheduler"`,
	"spec.securityContext":                `{}`,
	"spec.terminationGracePeriodSeconds":  `30`,
	"containers.terminationMessagePath":   `"/dev/termination-log"`,
	"containers.terminationMessagePolicy": `"File"`,
	"ports.protocol":                      `"TCP"`,
	"fieldRef.apiVersion":                 `"v1"`,
	"resourceFieldRef.divisor":            `"0"`,
	"httpGet.path":                        `"/"`,
	"httpGet.scheme":                      `"HTTP"`,
	"grpc.service":                        `""`,
	"probe.failureThreshold":              `3`,
	"probe.periodSeconds":                 `10`,
	"probe.successThreshold":              `1`,
	"probe.timeoutSeconds":                `1`,
	"configMap.defaultMode":               `420`,
	"downwardAPI.defaultMode":             `420`,
	"projected.defaultMode":               `420`,
	"secret.defaultMode":                  `420`,
	"hostPath.type":                       `""`,
	"spec.volumeMode":                     `"Filesystem"`,
	"spec.revisionHistoryLimit":           `10`,
	"status.phase":                        `"Pending"`,
	"volumeClaimTemplates.apiVersion":     `"v1"`,
	"volumeClaimTemplates.kind":           `"PersistentVolumeClaim"`,
	"roleRef.apiGroup":                    `"rbac.authorization.k8s.io"`,
	"subjects.apiGroup":                   `"rbac.authorization.k8s.io"`,

	"CronJob spec.concurrencyPolicy":          `"Allow"`,
	"CronJob spec.failedJobsHistoryLimit":     `1`,
	"CronJob spec.successfulJobsHistoryLimit": `3`,
	"CronJob spec.suspend":                    `false`,
	"DaemonSet rollingUpdate.maxSurge":        `0`,
	"DaemonSet rollingUpdate.maxUnavailable":  `1`,
	"DaemonSet updateStrategy.type":           `"RollingUpdate"`,
	"DaemonSet updateStrategy.rollingUpdate":  `{"maxSurge":0,"maxUnavailable":1}`,
	"Deployment rollingUpdate.maxSurge":       `"25%"`,
	"Deployment rollingUpdate.maxUnavailable": `"25%"`,
	"Deployment spec.progressDeadlineSeconds": `600`,
	"Deployment spec.replicas":                `1`,
	"Deployment strategy.type":                `"RollingUpdate"`,
	"Deployment strategy.rollingUpdate":       `{"maxSurge":"25%","maxUnavailable":"25%"}`,
	"Secret .type":                            `"Opaque"`,
	"Service spec.externalTrafficPolicy":      `"Cluster"`,
	"Service spec.internalTrafficPolicy":      `"Cluster"`,
	"Service spec.ipFamilyPolicy":             `"SingleStack"`,
	"Service spec.sessionAffinity":            `"None"`,
	"Service spec.type":                       `"ClusterIP"`,
	"StatefulSet spec.podManagementPolicy":    `"OrderedReady"`,
	"StatefulSet spec.replicas":               `1`,
	"StatefulSet updateStrategy.type":         `"RollingUpdate"`,

	"StatefulSet spec.persistentVolumeClaimRetentionPolicy": `{"whenDeleted":"Retain","whenScaled":"Retain"}`,
}

// What the API server chose for a Service, and keeps when an update leaves it out.
var allocated = []string{"spec.clusterIP", "spec.clusterIPs", "spec.ipFamilies", "spec.healthCheckNodePort", "ports.nodePort"}

// Parents that have the same fields as another.
var likeness = map[string]string{
	"initContainers": "containers",
	"livenessProbe":  "probe",
	"readinessProbe": "probe",
	"startupProbe":   "probe",
}

// LacksOnlyDefaults says whether the API server would turn `wanted` back into `live`, an object of a built-in
// kind. If it is not sure it says no, and the server is asked.
func LacksOnlyDefaults(live, wanted Object) bool {
	return lacksOnlyDefaults(At[string](live, "kind"), "", live, wanted)
}

func lacksOnlyDefaults(kind, parent string, live, wanted any) bool {
	switch live := live.(type) {
	case Object:
		wanted, isObject := wanted.(Object)
		for name := range wanted {
			isObject = isObject && live[name] != nil
		}
		for name, value := range live {
			// A port that is a number or a name is written as 0 when it is not set.
			if given, isGiven := wanted[name]; isGiven && (name != "targetPort" || given != int64(0)) {
				isObject = isObject && lacksOnlyDefaults(kind, name, value, given)
			} else {
				isObject = isObject && isDefault(kind, parent, name, live)
			}
		}
		return isObject
	case []any:
		wanted, isList := wanted.([]any)
		return isList && slices.EqualFunc(live, wanted, func(a, b any) bool { return lacksOnlyDefaults(kind, parent, a, b) })
	default:
		return reflect.DeepEqual(live, wanted)
	}
}

func isDefault(kind, parent, name string, within Object) bool {
	// Any key may be in these, whatever it is called.
	if parent == "" && name != "type" || parent == "labels" || parent == "annotations" || parent == "data" {
		return false
	}
	if like, isLike := likeness[parent]; isLike {
		parent = like
	}
	field, value := parent+"."+name, within[name]
	switch {
	case field == "containers.imagePullPolicy":
		return value == pullPolicy(At[string](within, "image"))
	case field == "spec.serviceAccount":
		return value == within["serviceAccountName"]
	case kind == "Service" && field == "ports.targetPort":
		return value == within["port"]
	case kind == "Service" && slices.Contains(allocated, field):
		return true
	}
	text := string(Text(value))
	return text == defaults[field] || text == defaults[kind+" "+field]
}

func pullPolicy(image string) string {
	name, _, hasDigest := strings.Cut(image[strings.LastIndex(image, "/")+1:], "@")
	if _, tag, hasTag := strings.Cut(name, ":"); tag == "latest" || !hasTag && !hasDigest {
		return "Always"
	}
	return "IfNotPresent"
}
