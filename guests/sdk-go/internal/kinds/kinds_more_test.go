package kinds

import (
	"testing"

	"k8s.io/apimachinery/pkg/runtime/schema"
)

func TestPluralsOfKindsWithoutADefinition(t *testing.T) {
	for kind, plural := range map[string]string{"Mailbox": "mailboxes", "Switch": "switches", "Mesh": "meshes", "Widget": "widgets"} {
		if got := (&Catalog{}).ResourceOf(schema.GroupVersionKind{Kind: kind}); got != plural {
			t.Errorf("%s: %s", kind, got)
		}
	}
}
