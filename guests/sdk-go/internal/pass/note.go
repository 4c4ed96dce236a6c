//go:build wasip1

package pass

import (
	"crypto/sha256"
	"encoding/base64"
	"maps"
	"strings"
	"time"

	"tenon.dev/sdk/internal/document"
	"tenon.dev/sdk/internal/host"
)

// The host's limit.
const maxNoteBytes = 1 << 20

// note is what a pass leaves for the next.
type note struct {
	Journal *journal `json:"journal,omitempty"`
	// Whether the reconcile is unfinished, and whether that is because it failed.
	IsPaused  bool `json:"paused,omitempty"`
	HasFailed bool `json:"failed,omitempty"`
	// Whether something has happened during the reconcile that calls for another.
	IsQueued bool `json:"queued,omitempty"`
	// How many reconciles in a row could not be replayed, and how many have asked to be requeued.
	Restarts int `json:"restarts,omitempty"`
	Requeues int `json:"requeues,omitempty"`
	// When the journal was dropped for its size.
	OverflowedAt int64 `json:"overflowed,omitempty"`
	// Whether the code adds watches while it reconciles, whose predicates no later pass can ask.
	IsUngated bool `json:"ungated,omitempty"`
	// Outlines of what has been applied as patches, and of what the last plan was to apply.
	Applied  map[string]document.Object `json:"applied,omitempty"`
	Applying map[string]document.Object `json:"applying,omitempty"`
	// The field manager whose applies to each child are the host's.
	Managers map[string]string `json:"managers,omitempty"`
}

var (
	last, next note
	// What the host says of the last plan.
	previous struct {
		Note     string `json:"note"`
		Complete bool   `json:"complete"`
		Due      bool   `json:"due"`
		New      bool   `json:"new"`
	}
)

// Warm is for the build.
func Warm() {
	document.Warm(&previous, &note{}, &document.Head{}, &document.Object{"": []any{"", true, int64(0), 0.0}})
}

func recall() error {
	text := host.Previous()
	if text == nil {
		previous.New, previous.Complete = true, true
		return nil
	}
	if err := document.Decode(text, &previous); err != nil {
		return err
	}
	// The note of a revision that was built otherwise means nothing here.
	if document.Decode([]byte(previous.Note), &last) != nil {
		last = note{}
	}
	next = note{IsUngated: last.IsUngated, Applied: last.Applied, Managers: last.Managers}
	if !isUnfinished() && len(last.Applying) > 0 {
		next.Applied = with(last.Applied, last.Applying)
	}
	return nil
}

func with[T any](some, more map[string]T) map[string]T {
	all := map[string]T{}
	maps.Copy(all, some)
	maps.Copy(all, more)
	return all
}

func isUnfinished() bool { return last.IsPaused || !previous.Complete }

// IsNew says whether the controller meets the object as if it had just started.
func IsNew() bool { return previous.New }

// IsDue says whether the code is to be called, whatever has changed.
func IsDue() bool { return previous.Due || isUnfinished() || last.IsQueued || last.IsUngated }

// Skip ends a pass that does not call the code.
func Skip() {
	next.Requeues = last.Requeues
	host.Skip()
}

func remember() {
	if !next.IsPaused && !hasWritten() {
		next.Journal = nil
	}
	text := document.Text(&next)
	if len(text) > maxNoteBytes && next.Journal != nil {
		if next.Journal = nil; next.IsPaused {
			next.Restarts, next.OverflowedAt = next.Restarts+1, time.Now().UnixNano()
			host.Log(host.Warn, "the reconcile has done too much to be resumed, and starts again", nil)
		}
		text = document.Text(&next)
	}
	host.Remember(text)
}

// RequeueDelay doubles with each reconcile in a row that asks for it, as controller-runtime's rate limiter does.
func RequeueDelay() time.Duration {
	next.Requeues = min(last.Requeues+1, 20)
	return min(5*time.Millisecond<<last.Requeues, 1000*time.Second)
}

// AlwaysDue has every later pass reconcile, whatever has changed.
func AlwaysDue() { next.IsUngated = true }

// Outline is that of what was last applied under a key.
func Outline(key string) document.Object {
	if outline, isAgain := next.Applying[key]; isAgain {
		return outline
	}
	return next.Applied[key]
}

// SetOutline takes effect once the reconcile's writes have been made.
func SetOutline(key string, outline document.Object) {
	if next.Applying == nil {
		next.Applying = map[string]document.Object{}
	}
	next.Applying[key] = outline
}

// IsFirstManager says whether no other field manager has applied under this key before.
func IsFirstManager(key, manager string) bool {
	if next.Managers == nil {
		next.Managers = map[string]string{}
	}
	if next.Managers[key] == "" {
		next.Managers[key] = manager
	}
	return next.Managers[key] == manager
}

// Digest is a short name for some texts.
func Digest(parts ...string) string {
	sum := sha256.Sum256([]byte(strings.Join(parts, "\x00")))
	return base64.RawStdEncoding.EncodeToString(sum[:9])
}
