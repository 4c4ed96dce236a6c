package scan

import (
	"fmt"
	"go/ast"
	"regexp"
	"slices"
	"strings"

	"tenon.dev/sdk/internal/facts"
)

// What a project may say that it can do without.
var features = []string{"files", "order", "runnables", "sockets", "sources", "state", "webhooks"}

var (
	// Marker matches a comment that the build reads.
	Marker = regexp.MustCompile(`^//\s*\+(kubebuilder:rbac|kubebuilder:webhook\b|tenon:[a-zA-Z]+)[:=]?(.*)$`)
	// A value is a list in braces, or runs to the next comma that is not in quotes.
	argument = regexp.MustCompile(`^\s*(\w+)\s*=\s*(\{[^}]*\}|(?:"[^"]*"|[^,"])*)\s*(?:,|$)`)
)

func (s *scanner) readMarkers(file *ast.File) {
	for _, group := range file.Comments {
		for _, comment := range group.List {
			if found := Marker.FindStringSubmatch(strings.TrimSpace(comment.Text)); found != nil {
				if err := s.readMarker(comment, found[1], strings.TrimSpace(found[2])); err != nil {
					s.refuse(comment, fmt.Errorf("+%s: %w", found[1], err))
				}
			}
		}
	}
}

func (s *scanner) readMarker(at ast.Node, name, rest string) error {
	switch name {
	case "kubebuilder:rbac":
		given, err := arguments(rest, "verbs")
		for _, group := range groups(given) {
			for _, resource := range given["resources"] {
				s.project.Rights = append(s.project.Rights, facts.Right{Group: group, Resource: resource, Verbs: given["verbs"]})
			}
		}
		return err
	case "kubebuilder:webhook":
		// A marker that cannot be read matters only if a handler is registered, which is then said to have none.
		if given, err := arguments(rest, "path"); err == nil {
			is := func(name, value string) bool { return strings.EqualFold(strings.Join(given[name], ""), value) }
			s.project.Webhooks = append(s.project.Webhooks, facts.Webhook{
				Place: s.positions.Position(at.Pos()).String(), Name: strings.Join(given["name"], ""), Path: given["path"][0],
				IsMutating: is("mutating", "true"), IgnoresFailure: is("failurePolicy", "ignore"),
				Groups: groups(given), Versions: given["versions"], Resources: given["resources"], Verbs: given["verbs"],
			})
		}
	case "tenon:finalizer":
		given, err := arguments(rest, "groups", "resources", "name")
		for _, group := range groups(given) {
			for _, resource := range given["resources"] {
				for _, name := range given["name"] {
					s.project.KindFinalizers = append(s.project.KindFinalizers, facts.KindFinalizer{Group: group, Resource: resource, Name: name})
				}
			}
		}
		return err
	case "tenon:kind":
		given, err := arguments(rest, "apiVersion", "kind", "resource")
		if err == nil {
			kind := facts.Kind{APIVersion: given["apiVersion"][0], Kind: given["kind"][0], Resource: given["resource"][0]}
			if given["specpath"] != nil {
				_, err = arguments(rest, "statuspath")
				path := func(name string) string { return strings.Join(given[name], "") }
				scale := facts.Scale{SpecReplicasPath: path("specpath"), StatusReplicasPath: path("statuspath"), LabelSelectorPath: path("selectorpath")}
				kind.Scales = map[string]*facts.Scale{kind.APIVersion: &scale}
			}
			s.project.Kinds = slices.Insert(s.project.Kinds, 0, kind)
		}
		return err
	case "tenon:without":
		for _, feature := range list(rest) {
			if !slices.Contains(features, feature) {
				return fmt.Errorf("%q is not one of %s", feature, strings.Join(features, ", "))
			}
			s.project.Without = append(s.project.Without, feature)
		}
	case "tenon:version":
		s.project.Version = strings.Trim(rest, `"`)
	default:
		return fmt.Errorf("there is no such marker, only finalizer, kind, version and without")
	}
	return nil
}

func arguments(text string, required ...string) (map[string][]string, error) {
	given := map[string][]string{}
	for text != "" {
		found := argument.FindStringSubmatch(text)
		if found == nil {
			return nil, fmt.Errorf("%q is not of the form name=value", text)
		}
		given[found[1]], text = list(found[2]), text[len(found[0]):]
	}
	for _, name := range required {
		if given[name] == nil {
			return nil, fmt.Errorf("it lacks %s", name)
		}
	}
	return given, nil
}

// list reads a;b and {a,b}.
func list(text string) (items []string) {
	for item := range strings.SplitSeq(strings.ReplaceAll(strings.Trim(text, "{} "), ",", ";"), ";") {
		items = append(items, strings.Trim(item, "\"` \t"))
	}
	return items
}

func groups(given map[string][]string) []string {
	all := slices.Clone(given["groups"])
	if at := slices.Index(all, "core"); at >= 0 {
		all[at] = ""
	}
	return all
}
