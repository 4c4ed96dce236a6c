//go:build wasip1

package host

import (
	"errors"
	"maps"
	"math"
	"os"
	"slices"
	"time"
	"unsafe"
)

//go:wasmimport tenon:policy/http@0.1.0 [constructor]request
func requestNew(method, url string) uint32

//go:wasmimport tenon:policy/http@0.1.0 [method]request.header
func requestHeader(request uint32, name, value string)

//go:wasmimport tenon:policy/http@0.1.0 [method]request.body
func requestBody(request uint32, bytes string)

//go:wasmimport tenon:policy/http@0.1.0 [method]request.timeout
func requestTimeout(request, milliseconds uint32)

//go:wasmimport tenon:policy/http@0.1.0 [method]request.send
func requestSend(request uint32, result unsafe.Pointer)

//go:wasmimport tenon:policy/http@0.1.0 [resource-drop]request
func requestDrop(request uint32)

// Request is a call to a system outside the cluster.
type Request struct {
	Method, URL string
	Header      map[string][]string
	Body        []byte
	// Zero leaves it to the host.
	Timeout time.Duration
}

// Response is the reply to a Request, or to an Incoming.
type Response struct {
	Status int
	Header [][2]string
	Body   []byte
}

// ErrWithheld says that a dry run does not send a request that changes things.
var ErrWithheld = errors.New("the call is withheld")

// DeniedError is a call that the policy's egress rules do not allow.
type DeniedError struct{ error }

// Send makes the call at once.
func (r Request) Send() (Response, error) {
	request := requestNew(valid(r.Method), valid(r.URL))
	defer requestDrop(request)
	for _, name := range slices.Sorted(maps.Keys(r.Header)) {
		for _, value := range r.Header[name] {
			requestHeader(request, valid(name), valid(value))
		}
	}
	requestBody(request, string(r.Body))
	if r.Timeout > 0 {
		requestTimeout(request, uint32(min(r.Timeout.Round(time.Millisecond).Milliseconds(), math.MaxUint32)))
	}
	requestSend(request, slot())
	if tag(result[0]) != 0 {
		return Response{}, sendError()
	}
	return Response{Status: int(uint16(result[1])), Header: Headers(result[2], result[3]), Body: span(result[4:6]).bytes()}, nil
}

func sendError() error {
	const denied, withheld, timeout = 0, 1, 3
	switch cause := span(result[2:4]); tag(result[1]) {
	case denied:
		return DeniedError{errors.New(cause.String())}
	case withheld:
		return ErrWithheld
	case timeout:
		return os.ErrDeadlineExceeded
	default:
		return errors.New(cause.String())
	}
}
