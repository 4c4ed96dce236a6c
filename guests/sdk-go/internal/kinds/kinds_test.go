package kinds

import (
	"encoding/json"
	"strings"
	"testing"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"tenon.dev/sdk/internal/facts"
)

func kind(version, name string) schema.GroupVersionKind {
	return schema.GroupVersionKind{Group: "example.com", Version: version, Kind: name}
}

func catalog(rights ...facts.Right) *Catalog {
	scheme := runtime.NewScheme()
	for _, gvk := range []schema.GroupVersionKind{kind("v1", "Mouse"), kind("v1beta1", "Gateway"), kind("v1", "Gateway")} {
		scheme.AddKnownTypeWithName(gvk, &metav1.PartialObjectMetadata{})
		scheme.AddKnownTypeWithName(kind(gvk.Version, gvk.Kind+"List"), &metav1.PartialObjectMetadataList{})
	}
	mouse := facts.Kind{APIVersion: "example.com/v1", Kind: "Mouse", Resource: "mice"}
	project := facts.Facts{Rights: rights, Kinds: []facts.Kind{mouse}, Finalizers: []string{"example.com/tidy"}}
	watched := []schema.GroupVersionKind{kind("v1", "Mouse")}
	return New(project, scheme, watched, watched)
}

func right(resource string, verbs ...string) facts.Right {
	return facts.Right{Group: "example.com", Resource: resource, Verbs: verbs}
}

func TestMarkersBecomeTheVerbsOfTheNewestVersion(t *testing.T) {
	all := catalog(right("mice", "update"), right("mice/status", "patch"), right("mice/finalizers", "update"), right("gateways", "*")).All
	got, _ := json.Marshal(all)
	want := `[{"alias":"Gateway","apiVersion":"example.com/v1","kind":"Gateway","plural":"gateways","verbs":["create","delete","patch","read"],"optional":true},` +
		`{"alias":"Mouse","apiVersion":"example.com/v1","kind":"Mouse","plural":"mice","verbs":["patch","read"],"subresources":["status"],"finalizers":["example.com/tidy"]}]`
	if string(got) != want {
		t.Error(string(got))
	}
}

func TestWhatIsUndeclaredComesWithTheLineToAdd(t *testing.T) {
	c := catalog()
	mouse, _ := c.Find(kind("v1", "Mouse"))
	_, unlisted := c.Find(kind("v1", "Gateway"))
	_, unknown := c.Find(kind("v2", "Cat"))
	for line, err := range map[string]error{
		"// +kubebuilder:rbac:groups=example.com,resources=mice/status,verbs=update;patch": mouse.Require("status"),
		"// +kubebuilder:rbac:groups=example.com,resources=gateways,verbs=get;list;watch":  unlisted,
		"// +tenon:kind:apiVersion=example.com/v2,kind=Cat,resource=cats":                  unknown,
		"// +tenon:finalizer:groups=example.com,resources=mice,name=a.b/c":                 mouse.RequireFinalizer("a.b/c"),
	} {
		if err == nil || !strings.Contains(err.Error(), line) {
			t.Errorf("%v lacks %s", err, line)
		}
	}
}
