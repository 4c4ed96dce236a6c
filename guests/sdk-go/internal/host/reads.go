//go:build wasip1

package host

import (
	"strings"
	"unsafe"
)

//go:wasmimport tenon:policy/context@0.1.0 object
func contextObject(result unsafe.Pointer)

//go:wasmimport tenon:policy/context@0.1.0 settings
func contextSettings(result unsafe.Pointer)

//go:wasmimport tenon:policy/context@0.1.0 last-failures
func contextLastFailures(result unsafe.Pointer)

//go:wasmimport tenon:policy/context@0.1.0 previous
func contextPrevious(result unsafe.Pointer)

//go:wasmimport tenon:policy/context@0.1.0 replies
func contextReplies(result unsafe.Pointer)

// SetClock has the adapter's wall clock go on from these nanoseconds since the epoch.
//
//go:wasmimport wasi_snapshot_preview1 clock_time_set
func SetClock(time int64)

//go:wasmimport tenon:policy/cache@0.1.0 changes
func cacheChanges(result unsafe.Pointer)

//go:wasmimport tenon:policy/cache@0.1.0 is-namespaced
func cacheIsNamespaced(kind string, result unsafe.Pointer)

//go:wasmimport tenon:policy/cache@0.1.0 [constructor]query
func queryNew(kind string) uint32

//go:wasmimport tenon:policy/cache@0.1.0 [method]query.in-namespace
func queryInNamespace(query uint32, namespace string)

//go:wasmimport tenon:policy/cache@0.1.0 [method]query.all-namespaces
func queryAllNamespaces(query uint32)

//go:wasmimport tenon:policy/cache@0.1.0 [method]query.labels
func queryLabels(query uint32, selector string)

//go:wasmimport tenon:policy/cache@0.1.0 [method]query.controlled-by
func queryControlledBy(query uint32, uid string)

//go:wasmimport tenon:policy/cache@0.1.0 [method]query.get
func queryGet(query uint32, name string, result unsafe.Pointer)

//go:wasmimport tenon:policy/cache@0.1.0 [method]query.list
func queryList(query uint32, result unsafe.Pointer)

//go:wasmimport tenon:policy/cache@0.1.0 [resource-drop]query
func queryDrop(query uint32)

//go:wasmimport tenon:policy/logs@0.1.0 read
func logsRead(kind, pod, container string, limit uint32, result unsafe.Pointer)

// valid repairs text for the host, which takes only UTF-8.
func valid(text string) string { return strings.ToValidUTF8(text, "\uFFFD") }

// Object is the reconciled object, or nil once it is gone.
func Object() []byte {
	contextObject(slot())
	return optional(result[:])
}

// Settings are the policy's.
func Settings() []byte {
	contextSettings(slot())
	return span(result[:2]).bytes()
}

// LastFailures are the writes of the last pass that failed.
func LastFailures() []byte {
	contextLastFailures(slot())
	return span(result[:2]).bytes()
}

// Previous is the last plan's note and what came of that plan, or nil.
func Previous() []byte {
	contextPrevious(slot())
	return optional(result[:])
}

// Replies are the objects as the last plan's steps left them, up to the first that did not succeed.
func Replies() (all [][]byte) {
	contextReplies(slot())
	for _, words := range sliceAt[[3]uint32](result[0], result[1]) {
		all = append(all, optional(words[:]))
	}
	return all
}

// Difference is a change since the last pass. A version is nil if it was in no answer.
type Difference struct {
	Kind          string
	Before, After []byte
}

// Changes is nil when there is nothing to compare with.
func Changes() []Difference {
	cacheChanges(slot())
	if tag(result[0]) == 0 {
		return nil
	}
	all := []Difference{}
	for _, words := range sliceAt[[8]uint32](result[1], result[2]) {
		all = append(all, Difference{span(words[:2]).String(), optional(words[2:5]), optional(words[5:])})
	}
	return all
}

// Scope says whether a kind is installed, and whether its objects live in namespaces.
func Scope(kind string) (isInstalled, isNamespaced bool) {
	cacheIsNamespaced(kind, slot())
	return tag(result[0]) != 0, tag(result[0]>>8) != 0
}

// ReadError is a read that the host did not answer.
type ReadError struct {
	Cause   ReadCause
	Message string
}

func (e *ReadError) Error() string { return e.Message }

// ReadCause is a case of the interface's read-error.
type ReadCause uint8

// The cases, in the interface's order.
const (
	Denied ReadCause = iota
	Unavailable
	Invalid
)

func readError() *ReadError {
	if tag(result[0]) == 0 {
		return nil
	}
	return &ReadError{ReadCause(tag(result[1])), span(result[2:4]).String()}
}

// Query selects objects. Its empty fields select all.
type Query struct {
	Kind, Namespace, Labels, ControlledBy string
}

func (q Query) open() uint32 {
	query := queryNew(q.Kind)
	if q.Namespace == "" {
		queryAllNamespaces(query)
	} else {
		queryInNamespace(query, valid(q.Namespace))
	}
	if q.Labels != "" {
		queryLabels(query, valid(q.Labels))
	}
	if q.ControlledBy != "" {
		queryControlledBy(query, q.ControlledBy)
	}
	return query
}

// Get is nil if there is no such object.
func (q Query) Get(name string) ([]byte, *ReadError) {
	query := q.open()
	defer queryDrop(query)
	queryGet(query, valid(name), slot())
	if err := readError(); err != nil {
		return nil, err
	}
	return optional(result[1:]), nil
}

// List is sorted by namespace and name.
func (q Query) List() ([][]byte, *ReadError) {
	query := q.open()
	defer queryDrop(query)
	queryList(query, slot())
	if err := readError(); err != nil {
		return nil, err
	}
	all := make([][]byte, result[2])
	for index, object := range sliceAt[span](result[1], result[2]) {
		all[index] = object.bytes()
	}
	return all, nil
}

// PodLog is the start of the log of a Pod that the reconciled object controls.
func PodLog(kind, pod, container string, limit uint32) ([]byte, *ReadError) {
	logsRead(kind, valid(pod), valid(container), limit, slot())
	if err := readError(); err != nil {
		return nil, err
	}
	return span(result[1:3]).bytes(), nil
}
