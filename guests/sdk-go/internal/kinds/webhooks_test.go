package kinds

import (
	"fmt"
	"strings"
	"testing"

	"k8s.io/client-go/kubernetes/scheme"

	"tenon.dev/sdk/internal/facts"
)

func TestAMarkerGivesAWebhookForEachResourceAndNoRights(t *testing.T) {
	catalog := New(facts.Facts{}, scheme.Scheme, nil, nil)
	marker := facts.Webhook{
		Name: "M_Pod.kb.io", Path: "/pods", IsMutating: true, Place: "a.go:1:1",
		Groups: []string{""}, Versions: []string{"v1"}, Resources: []string{"pods", "pods/status"}, Verbs: []string{"create"},
	}
	if err := catalog.AddAdmission(marker); err != nil {
		t.Fatal(err)
	}
	const wanted = "[{m-pod mutating Pod.v1 /pods [CREATE]  false} {m-pod-2 mutating Pod.v1 /pods [CREATE] status false}]"
	if got := fmt.Sprint(catalog.Webhooks); got != wanted || len(catalog.All) != 1 || catalog.All[0].Verbs != nil {
		t.Error(got, catalog.All)
	}
	marker.Resources = []string{"*"}
	if err := catalog.AddAdmission(marker); err == nil || !strings.HasPrefix(err.Error(), "a.go:1:1: the webhook is for *") {
		t.Error(err)
	}
}
