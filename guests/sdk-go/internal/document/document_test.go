package document

import (
	"strings"
	"testing"
)

func parse(t *testing.T, text string) Object {
	t.Helper()
	object, err := Parse([]byte(text))
	if err != nil {
		t.Fatal(err)
	}
	return object
}

func TestADifferenceSetsWhatChangedAndClearsWhatIsGone(t *testing.T) {
	before := parse(t, `{"a":{"x":1,"y":2},"list":[1],"gone":true,"big":9007199254740993}`)
	after := parse(t, `{"a":{"x":1,"z":null},"list":[1,2],"big":9007199254740992}`)
	if got := string(Text(Difference(before, after))); got != `{"a":{"y":null},"big":9007199254740992,"gone":null,"list":[1,2]}` {
		t.Error(got)
	}
}

func TestAnOverlayKeepsTheItemsOfOthersOnlyInAListWithKeys(t *testing.T) {
	live := parse(t, `{"conditions":[{"type":"A","ok":1,"why":"x"},{"type":"B"}],"args":["a","b"]}`)
	applied := parse(t, `{"conditions":[{"type":"C"},{"type":"A","ok":2}],"args":["c"]}`)
	want := `{"args":["c"],"conditions":[{"ok":2,"type":"A","why":"x"},{"type":"B"},{"type":"C"}]}`
	if got := string(Text(Overlay(live, applied))); got != want {
		t.Error(got)
	}
}

func TestOnlyAValueThatTheServerWouldPutBackCountsAsADefault(t *testing.T) {
	const wanted = `{"kind":"Deployment","spec":{"containers":[{"image":"registry:5000/app:1"}]}}`
	const live = `{"kind":"Deployment","spec":{"replicas":1,"containers":[{"image":"registry:5000/app:1","imagePullPolicy":"IfNotPresent"}]}}`
	if !LacksOnlyDefaults(parse(t, live), parse(t, wanted)) {
		t.Error("defaults count as a change")
	}
	for _, edit := range [][2]string{
		{`"replicas":1`, `"replicas":2`},
		{`IfNotPresent`, `Always`},
		{`app:1`, `app:2`},
		{`"replicas":1`, `"paused":true`},
		{`}]`, `},{"image":"sidecar"}]`},
	} {
		if LacksOnlyDefaults(parse(t, strings.Replace(live, edit[0], edit[1], 1)), parse(t, wanted)) {
			t.Errorf("%s counts as a default", edit[1])
		}
	}
	if LacksOnlyDefaults(parse(t, wanted), parse(t, live)) {
		t.Error("an added field counts as no change")
	}
}

func TestAnImageIsAlwaysPulledOnlyIfItIsTheLatest(t *testing.T) {
	for image, want := range map[string]string{
		"app": "Always", "app:latest": "Always", "host:5000/app": "Always", "app:1": "IfNotPresent", "app@sha256:0": "IfNotPresent",
	} {
		if got := pullPolicy(image); got != want {
			t.Errorf("%s: %s", image, got)
		}
	}
}

func TestAnUpdateLeavesAloneWhatTheTypeDoesNotKnow(t *testing.T) {
	stored := parse(t, `{"cpu":"1000m","unknown":1,"gone":1,"size":1}`)
	typed := parse(t, `{"cpu":"1","gone":1,"size":1,"required":0}`)
	wanted := parse(t, `{"cpu":"1","size":2,"required":0}`)
	if got := string(Text(Changes(stored, typed, wanted))); got != `{"gone":null,"required":0,"size":2}` {
		t.Error(got)
	}
}

func TestWhatIsNoLongerAppliedGoesAndWhatOthersSetStays(t *testing.T) {
	earlier := parse(t, `{"labels":{"a":"secret"},"only":{"x":1},"list":[{"type":"A","why":"x"},{"type":"B"}]}`)
	live := parse(t, `{"labels":{"a":"secret","b":"2"},"only":{"x":1},"list":[{"type":"A","why":"x"},{"type":"B"},{"type":"C"}]}`)
	outline := Outline(earlier)
	got := string(Text(Retract(live, outline, parse(t, `{"list":[{"type":"A"}]}`))))
	if got != `{"labels":{"b":"2"},"list":[{"type":"A"},{"type":"C"}]}` || strings.Contains(string(Text(outline)), "secret") {
		t.Error(got, outline)
	}
}

func TestParsingKeepsEveryValueAndRefusesWhatIsCutShort(t *testing.T) {
	const text = `{"a":[1,-2.5,1e+30,null,true,"é\n😀",{}],"big":9007199254740993}`
	if got := string(Text(parse(t, text))); got != text {
		t.Error(got)
	}
	for end := range len(text) {
		if _, err := Parse([]byte(text[:end])); err == nil {
			t.Errorf("%s is taken", text[:end])
		}
	}
}
