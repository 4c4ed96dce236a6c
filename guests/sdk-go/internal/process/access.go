// Package process holds all that depends on the insides of Go's runtime. `tenon build` refuses a version of Go
// with which it has not been tested.
//
// It imports nothing, and its path sorts before "time", on which "os" depends. The linker therefore initialises
// it before any package that could read the environment.
package process

import _ "unsafe" // for go:linkname

// Access hears of what package os is asked for, through the hook that `go test` uses for its cache.
type Access struct {
	// The names of the environment variables that have been read.
	Variables map[string]bool
	// Called before a file is touched, unless it is nil.
	OnFile func(path string)
}

// Accesses is the one listener.
var Accesses = &Access{Variables: map[string]bool{}}

type listener interface {
	Getenv(name string)
	Stat(path string)
	Open(path string)
	Chdir(path string)
}

//go:linkname listen internal/testlog.SetLogger
func listen(listener)

//go:linkname setGCPercent runtime/debug.setGCPercent
func setGCPercent(int32) int32

func init() {
	listen(Accesses)
	// Whatever the heap has ever held would be in the module.
	setGCPercent(5)
}

// Getenv notes the name.
func (a *Access) Getenv(name string) { a.Variables[name] = true }

// Open reports the path.
func (a *Access) Open(path string) {
	if a.OnFile != nil {
		a.OnFile(path)
	}
}

// Stat reports the path.
func (a *Access) Stat(path string) { a.Open(path) }

// Chdir reports the path.
func (a *Access) Chdir(path string) { a.Open(path) }
