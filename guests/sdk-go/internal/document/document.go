// Package document works on Kubernetes objects as plain JSON trees.
package document

import (
	"bytes"
	"encoding/json"
	"maps"
	"reflect"
)

// Object is a JSON mapping. Its whole numbers are int64.
type Object = map[string]any

// Same says whether two trees have the same JSON.
func Same(a, b any) bool { return bytes.Equal(Text(a), Text(b)) }

// Text is the JSON of a tree, which always has one.
func Text(tree any) []byte {
	text, _ := json.Marshal(tree)
	return text
}

// At is the value at a path, or T's zero if there is none of that type.
func At[T any](value any, path ...string) T {
	for _, name := range path {
		object, _ := value.(Object)
		value = object[name]
	}
	found, _ := value.(T)
	return found
}

// Member is the mapping of this name, which is added if it is missing.
func Member(object Object, name string) Object {
	if At[Object](object, name) == nil {
		object[name] = Object{}
	}
	return object[name].(Object)
}

// Copy gives `to` these members of `from`, and takes away those that `from` lacks.
func Copy(to, from Object, names ...string) {
	for _, name := range names {
		if value, isSet := from[name]; isSet {
			to[name] = value
		} else {
			delete(to, name)
		}
	}
}

// Difference is the JSON merge patch from one mapping to another. It is empty if they are the same.
func Difference(before, after Object) Object {
	patch := Object{}
	for name, value := range after {
		old, wasObject := before[name].(Object)
		if now, isObject := value.(Object); wasObject && isObject {
			if inner := Difference(old, now); len(inner) > 0 {
				patch[name] = inner
			}
		} else if !reflect.DeepEqual(before[name], value) {
			patch[name] = value
		}
	}
	for name := range before {
		if _, stays := after[name]; !stays {
			patch[name] = nil
		}
	}
	return patch
}

// Changes is the merge patch for an update by code that read `stored` as `typed`, and now wants `wanted`. What
// the code's types dropped or spelled differently is left as it is stored.
func Changes(stored, typed, wanted Object) Object {
	patch := Object{}
	for name, value := range wanted {
		old, wasObject := stored[name].(Object)
		if now, isObject := value.(Object); wasObject && isObject {
			if inner := Changes(old, At[Object](typed, name), now); len(inner) > 0 {
				patch[name] = inner
			}
		} else if stored[name] == nil || !reflect.DeepEqual(typed[name], value) {
			patch[name] = value
		}
	}
	for name := range typed {
		if wanted[name] == nil && stored[name] != nil {
			patch[name] = nil
		}
	}
	return patch
}

// Merge is `object` after a JSON merge patch. It shares with both what did not change.
func Merge(object, patch Object) Object {
	merged := make(Object, len(object))
	maps.Copy(merged, object)
	for name, value := range patch {
		switch value := value.(type) {
		case nil:
			delete(merged, name)
		case Object:
			merged[name] = Merge(At[Object](merged, name), value)
		default:
			merged[name] = value
		}
	}
	return merged
}
