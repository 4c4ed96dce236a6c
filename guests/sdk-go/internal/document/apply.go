package document

import (
	"maps"
	"slices"
)

// The members by which the items of a list are usually told apart, the likeliest first.
var itemKeys = []string{"uid", "mountPath", "containerPort", "port", "name", "type"}

// Overlay is `live` with every field of `applied`. Items of a list are merged where a usual key tells them
// apart.
func Overlay(live, applied any) any {
	switch applied := applied.(type) {
	case Object:
		merged := Object{}
		maps.Copy(merged, At[Object](live))
		for name, value := range applied {
			merged[name] = Overlay(merged[name], value)
		}
		return merged
	case []any:
		merged := slices.Clone(At[[]any](live))
		key := keyOf(merged, applied)
		if key == "" {
			return applied
		}
		for _, item := range applied {
			if at := indexOf(merged, key, item); at >= 0 {
				merged[at] = Overlay(merged[at], item)
			} else {
				merged = append(merged, item)
			}
		}
		return merged
	default:
		return applied
	}
}

// Outline is the fields that a tree sets, with no values but those that tell the items of lists apart.
func Outline(applied any) any {
	switch applied := applied.(type) {
	case Object:
		outline := Object{}
		for name, value := range applied {
			outline[name] = Outline(value)
		}
		return outline
	case []any:
		if key := keyOf(applied, nil); key != "" {
			items := make([]any, len(applied))
			for index, item := range applied {
				items[index] = Merge(Outline(item).(Object), Object{key: At[any](item, key)})
			}
			return items
		}
	}
	return true
}

// Retract is `live` without the fields of an earlier outline that `applied` no longer has.
func Retract(live, outline, applied any) any {
	switch live := live.(type) {
	case Object:
		kept := maps.Clone(live)
		for name, earlier := range At[Object](outline) {
			if live[name] == nil {
				continue
			}
			kept[name] = Retract(live[name], earlier, At[any](applied, name))
			if At[any](applied, name) == nil && (earlier == true || len(At[Object](kept[name]))+len(At[[]any](kept[name])) == 0) {
				delete(kept, name)
			}
		}
		return kept
	case []any:
		earlier, now := At[[]any](outline), At[[]any](applied)
		key := keyOf(earlier, live)
		if key == "" {
			return live
		}
		kept := []any{}
		for _, item := range live {
			if was, is := indexOf(earlier, key, item), indexOf(now, key, item); was < 0 {
				kept = append(kept, item)
			} else if is >= 0 {
				kept = append(kept, Retract(item, earlier[was], now[is]))
			}
		}
		return kept
	default:
		return live
	}
}

func keyOf(some, others []any) string {
	for _, name := range itemKeys {
		if isKey(name, some) && isKey(name, others) {
			return name
		}
	}
	return ""
}

func indexOf(items []any, key string, item any) int {
	return slices.IndexFunc(items, func(it any) bool { return Same(At[any](it, key), At[any](item, key)) })
}

func isKey(name string, items []any) bool {
	seen := map[any]bool{}
	for _, item := range items {
		switch key := At[any](item, name).(type) {
		case string, int64, float64:
			seen[key] = true
		}
	}
	return len(seen) == len(items)
}
