package scan

import (
	"fmt"
	"go/ast"
	"go/parser"
	"go/token"
	"strings"
	"testing"

	"tenon.dev/sdk/internal/facts"
)

func scanned(t *testing.T, source string) (project facts.Facts, warnings string, err error) {
	t.Helper()
	var said strings.Builder
	s := &scanner{project: &project, positions: token.NewFileSet(), warnings: &said}
	file, err := parser.ParseFile(s.positions, "a.go", "package a\n"+source, parser.ParseComments)
	if err != nil {
		t.Fatal(err)
	}
	s.packages = [][]*ast.File{{file}}
	err = s.run()
	return project, said.String(), err
}

func TestMarkersAreReadInEachFormThatPeopleWrite(t *testing.T) {
	project, _, err := scanned(t, "//+kubebuilder:rbac:groups=core;apps,resources=a,verbs=get;list\r\n"+
		`// +kubebuilder:rbac:groups="",namespace=system,resources={b,"b/status"},verbs={"get", "patch"} `+"\n"+
		"// +kubebuilder:rbac:urls=/metrics,verbs=get\n"+
		`// +tenon:finalizer:groups="",resources=pods,name=a.b/c`+"\n"+
		"// +tenon:without=state;files\n// +tenon:version=1.2.3\n")
	got := fmt.Sprint(project.Rights, project.KindFinalizers, project.Without, project.Version, err)
	if got != "[{ a [get list]} {apps a [get list]} { b [get patch]} { b/status [get patch]}] [{ pods a.b/c}] [state files]1.2.3<nil>" {
		t.Error(got)
	}
}

func TestAWrongMarkerIsRefusedWithItsPlace(t *testing.T) {
	for marker, want := range map[string]string{
		"+kubebuilder:rbac:groups=a,resources=b":                             "it lacks verbs",
		"+tenon:kind:apiVersion=v1,kind":                                     `"kind" is not of the form name=value`,
		"+tenon:kind:apiVersion=a/v1,kind=B,resource=bs,specpath=.spec.size": "it lacks statuspath",
		"+tenon:witout=state":                                                "there is no such marker",
	} {
		if _, _, err := scanned(t, "// "+marker); err == nil || !strings.HasPrefix(err.Error(), "a.go:2:1: ") || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: %v", marker, err)
		}
	}
}

func TestFinalizersAreFoundByTheirNamesAndTheirUses(t *testing.T) {
	project, _, _ := scanned(t, `
const domain, poolFinalizer, label = "db.example.com", domain + "/pool", domain + "/label"
const tidy = "tidy." + domain
func f() { controllerutil.AddFinalizer(pool, tidy); finalizerAdded := "The finalizer was added." }`)
	if got := fmt.Sprint(project.Finalizers); got != "[db.example.com/pool tidy.db.example.com]" {
		t.Error(got)
	}
}

func TestOnlyStateThatAReconcileChangesIsRefused(t *testing.T) {
	const source = `
var seen, limit = map[string]bool{}, 1
func (r *R) Reconcile() { limit := 2; limit++; r.note(); r.Client.Update(); remember() }
func (r *R) SetupWithManager() { r.Client, limit = nil, 3 }
func (r *R) note() { r.cache.Store(1, 2) }
func remember() { seen["a"] = true }`
	_, _, err := scanned(t, source)
	lines := strings.Split(fmt.Sprint(err), "\n")
	if len(lines) != 2 || !strings.HasPrefix(lines[0], "a.go:6:22: Reconcile changes r.cache,") || !strings.Contains(lines[1], `changes seen["a"],`) {
		t.Error(err)
	}
	if _, _, err := scanned(t, "// +tenon:without=state"+source); err != nil {
		t.Error(err)
	}
}

func TestWhatAModuleLacksIsWarnedOfUnderAnyAlias(t *testing.T) {
	_, warnings, err := scanned(t, `import (run "os/exec"; "os")
func f() { run.Command("a"); os.Getenv("a"); os.ReadFile("a") }`)
	if err != nil || strings.Count(warnings, "\n") != 2 || !strings.Contains(warnings, "uses run.Command") || !strings.Contains(warnings, "a.go:3:46: warning") {
		t.Error(warnings, err)
	}
}

func TestAGeneratorThatIsMadeDuringTheBuildIsRefused(t *testing.T) {
	_, _, err := scanned(t, "var early = rand.New(source)\nfunc Reconcile() { rand.New(source) }")
	if err == nil || !strings.HasPrefix(err.Error(), "a.go:2:13: this generator") || strings.Contains(err.Error(), "\n") {
		t.Error(err)
	}
}

func TestAnIndexIsForOwnersOnlyIfItLooksAtNothingElse(t *testing.T) {
	for body, want := range map[string]string{
		"job := raw.(*batchv1.Job); return named(metav1.GetControllerOf(job))":                 "[a.go:2]",
		"return names(raw.GetNamespace(), raw.(*batchv1.Job).ObjectMeta.OwnerReferences)":      "[a.go:2]",
		"return append(named(metav1.GetControllerOf(raw)), raw.GetLabels()[label])":            "[]",
		"job, _ := raw.(*batchv1.Job); return append(names(job.OwnerReferences), job.Spec.Of)": "[]",
		"var other any; other = raw; return look(other)":                                       "[]",
		"return look(raw)":                       "[]",
		"return own.GetControllerOfOrLabel(raw)": "[]",
	} {
		for _, start := range []string{"func index", "var index = func"} {
			project, _, _ := scanned(t, start+"(raw client.Object) []string { "+body+" }")
			if got := fmt.Sprint(project.OwnerIndexes); got != want {
				t.Error(body, got)
			}
		}
	}
}
