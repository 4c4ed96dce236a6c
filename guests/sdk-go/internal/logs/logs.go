//go:build wasip1

// Package logs sends what the code logs through logr or klog to the host.
package logs

import (
	"encoding/json"
	"fmt"
	"os"
	"slices"

	"github.com/go-logr/logr"

	"tenon.dev/sdk/internal/host"
)

// Half of what the host allows a pass, which must not fail for being talkative.
var bytesLeft = 128 << 10

const maxValueBytes = 4 << 10

// Logger has levels 0 and 1, as the host's info and debug.
func Logger() logr.Logger { return logr.New(sink{}) }

type sink struct {
	name   string
	values []any
}

func (sink) Init(logr.RuntimeInfo)  {}
func (sink) Enabled(level int) bool { return level <= 1 }

func (s sink) Info(level int, message string, values ...any) {
	s.write(host.Info-host.Level(level), message, values)
}

func (s sink) Error(err error, message string, values ...any) {
	s.write(host.Error, message, append([]any{"error", err}, values...))
}

func (s sink) WithValues(values ...any) logr.LogSink {
	return sink{s.name, slices.Concat(s.values, values)}
}

func (s sink) WithName(name string) logr.LogSink {
	if s.name != "" {
		name = s.name + "." + name
	}
	return sink{name, s.values}
}

func (s sink) write(level host.Level, message string, values []any) {
	if bytesLeft < 0 {
		return
	}
	var fields []string
	if s.name != "" {
		fields = append(fields, "logger", s.name)
	}
	for pair := range slices.Chunk(slices.Concat(s.values, values), 2) {
		fields = append(fields, text(pair[0]), text(pair[len(pair)-1]))
	}
	if !host.InPass() {
		if level == host.Error {
			fmt.Fprintln(os.Stderr, message, fields)
		}
		return
	}
	for _, field := range append(fields, message) {
		bytesLeft -= len(field) + 64
	}
	if bytesLeft < 0 {
		level, message, fields = host.Warn, "the rest of this pass's log is left out", nil
	}
	host.Log(level, message, fields)
}

// text leaves out a long value whole: the host could not find a Secret's value in it once that was cut.
func text(value any) (shown string) {
	switch value.(type) {
	case string, error, fmt.Stringer:
		shown = fmt.Sprint(value)
	default:
		encoded, _ := json.Marshal(value)
		shown = string(encoded)
	}
	if len(shown) > maxValueBytes {
		return fmt.Sprintf("(%d bytes)", len(shown))
	}
	return shown
}
