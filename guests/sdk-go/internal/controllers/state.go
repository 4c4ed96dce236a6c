//go:build wasip1

package controllers

import (
	"hash/maphash"
	"maps"
	"math"
	"reflect"
	"strings"
	"sync"

	"tenon.dev/sdk/internal/pass"
)

// The types of others that hold a program's own state. The rest, such as clients, change harmlessly.
var containers = []string{"sync/atomic", "time", "math/rand", "container/", "k8s.io/apimachinery/pkg/util/sets", "k8s.io/utils/lru"}

// state has a number for each field of a reconciler, which changes with anything that the field leads to.
type state []uint64

func fingerprints(code any) (all state) {
	if value := reflect.Indirect(reflect.ValueOf(code)); value.Kind() == reflect.Struct {
		for _, field := range value.Fields() {
			all = append(all, walk{}.sum(field))
		}
	}
	return all
}

// changedIn names a field that has changed since, if one has.
func (s state) changedIn(code any) string {
	for index, now := range fingerprints(code) {
		if of := reflect.Indirect(reflect.ValueOf(code)).Type(); now != s[index] {
			return of.Name() + "." + of.Field(index).Name
		}
	}
	return ""
}

// walk holds the addresses that have been visited.
type walk map[uintptr]bool

var hashSeed = maphash.MakeSeed()

func isLookedInto(of reflect.Type) bool {
	for _, prefix := range containers {
		if strings.HasPrefix(of.PkgPath(), prefix) {
			// A location fills a cache of its own.
			return of.Name() != "Location"
		}
	}
	return of.PkgPath() == "" || pass.IsOwnCode(of.PkgPath()+".")
}

func (w walk) sum(value reflect.Value) (sum uint64) {
	mix := func(part uint64) { sum = sum*31 + part + 1 }
	switch kind := value.Kind(); {
	case kind == reflect.Invalid:
	case value.Type() == reflect.TypeFor[sync.Map]() && value.CanAddr():
		for key, member := range (*sync.Map)(value.Addr().UnsafePointer()).Range {
			sum += walk{}.sum(reflect.ValueOf([]any{key, member}))
		}
	case value.CanInt():
		mix(uint64(value.Int()))
	case value.CanUint():
		mix(value.Uint())
	case value.CanFloat():
		mix(math.Float64bits(value.Float()))
	case kind == reflect.Bool:
		mix(maphash.Comparable(hashSeed, value.Bool()))
	case kind == reflect.String:
		mix(maphash.String(hashSeed, value.String()))
	case kind == reflect.Interface:
		mix(w.sum(value.Elem()))
	case !isLookedInto(value.Type()):
	case kind == reflect.Pointer && !value.IsNil() && !w[value.Pointer()]:
		w[value.Pointer()] = true
		mix(w.sum(value.Elem()))
	case kind == reflect.Struct:
		for index := range value.NumField() {
			mix(w.sum(value.Field(index)))
		}
	case kind == reflect.Slice || kind == reflect.Array:
		for index := range value.Len() {
			mix(w.sum(value.Index(index)))
		}
	case kind == reflect.Map:
		// Its order differs each time, so what one entry has visited must not bear on the next.
		for key, member := range value.Seq2() {
			sum += w.fork().sum(key)*31 + w.fork().sum(member) + 1
		}
	case kind == reflect.Chan:
		mix(uint64(value.Len()))
	}
	return sum
}

func (w walk) fork() walk { return maps.Clone(w) }
