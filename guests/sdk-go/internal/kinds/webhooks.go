package kinds

import (
	"fmt"
	"regexp"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/runtime/schema"

	"tenon.dev/sdk/internal/facts"
)

// Webhook is an entry of the manifest's webhooks.
type Webhook struct {
	Name          string   `json:"name"`
	Type          string   `json:"type"`
	Kind          string   `json:"kind"`
	Path          string   `json:"path"`
	Operations    []string `json:"operations,omitempty"`
	Subresource   string   `json:"subresource,omitempty"`
	IgnoreFailure bool     `json:"ignoreFailure,omitempty"`
}

var notInLabel = regexp.MustCompile(`[^a-z0-9]+`)

// AddAdmission adds a webhook for each kind that a marker names.
func (c *Catalog) AddAdmission(marker facts.Webhook) error {
	entry := Webhook{Type: "validating", Path: marker.Path, IgnoreFailure: marker.IgnoresFailure}
	if marker.IsMutating {
		entry.Type = "mutating"
	}
	for _, verb := range marker.Verbs {
		entry.Operations = append(entry.Operations, strings.ToUpper(verb))
	}
	if slices.Contains(marker.Verbs, "*") {
		entry.Operations = []string{"CREATE", "UPDATE", "DELETE", "CONNECT"}
	}
	if len(marker.Groups) == 0 || len(marker.Resources) == 0 || len(marker.Versions) == 0 || len(marker.Verbs) == 0 {
		return fmt.Errorf("%s: the webhook needs groups, resources, versions and verbs", marker.Place)
	}
	for _, name := range marker.Resources {
		var resource string
		resource, entry.Subresource, _ = strings.Cut(name, "/")
		found := slices.DeleteFunc(c.known(), func(gvk schema.GroupVersionKind) bool {
			isVersion := slices.Contains(marker.Versions, gvk.Version) || slices.Contains(marker.Versions, "*")
			return !isVersion || !slices.Contains(marker.Groups, gvk.Group) || c.ResourceOf(gvk) != resource
		})
		if len(found) == 0 {
			const problem = "%s: the webhook is for %s, which the scheme lacks: name each group and resource, without *, or add " +
				"`// +tenon:kind:apiVersion=V,kind=K,resource=%[2]s` to tenon/main.go"
			return fmt.Errorf(problem, marker.Place, resource)
		}
		for _, gvk := range found {
			c.addWebhook(entry, strings.Split(marker.Name, ".")[0], gvk)
		}
	}
	return nil
}

// AddConversion adds the conversion of a kind, unless that has one.
func (c *Catalog) AddConversion(gvk schema.GroupVersionKind, path string) {
	for _, kind := range c.All {
		isConversion := func(it Webhook) bool { return it.Type == "conversion" && it.Kind == kind.Alias }
		if kind.GVK.GroupKind() == gvk.GroupKind() && slices.ContainsFunc(c.Webhooks, isConversion) {
			return
		}
	}
	c.addWebhook(Webhook{Type: "conversion", Path: path}, "convert-"+gvk.Kind, gvk)
}

// known are the kinds of the scheme and those that the project names, each once and in a fixed order.
func (c *Catalog) known() []schema.GroupVersionKind {
	all := c.listed()
	for _, named := range c.named {
		all = append(all, schema.FromAPIVersionAndKind(named.APIVersion, named.Kind))
	}
	slices.SortFunc(all, func(a, b schema.GroupVersionKind) int { return strings.Compare(a.String(), b.String()) })
	return slices.Compact(all)
}

// addWebhook makes the name a DNS label that no other has.
func (c *Catalog) addWebhook(entry Webhook, name string, gvk schema.GroupVersionKind) {
	name = notInLabel.ReplaceAllString(strings.ToLower(name), "-")
	if name = strings.Trim(name[:min(len(name), 55)], "-"); name == "" {
		name = entry.Type
	}
	entry.Name, entry.Kind = name, c.forWebhook(gvk).Alias
	for count := 2; slices.ContainsFunc(c.Webhooks, func(it Webhook) bool { return it.Name == entry.Name }); count++ {
		entry.Name = fmt.Sprintf("%s-%d", name, count)
	}
	c.Webhooks = append(c.Webhooks, entry)
}

// forWebhook adds a kind that nothing else uses, with no rights. The code cannot find it, and is told what it lacks.
func (c *Catalog) forWebhook(gvk schema.GroupVersionKind) *Kind {
	if at := slices.IndexFunc(c.All, func(it *Kind) bool { return it.GVK == gvk }); at >= 0 {
		return c.All[at]
	}
	kind := &Kind{APIVersion: gvk.GroupVersion().String(), Name: gvk.Kind, Resource: c.ResourceOf(gvk), GVK: gvk, IsOptional: true}
	kind.Alias = fullAlias(gvk)
	c.All = append(c.All, kind)
	return kind
}
