//go:build wasip1

// Package egress sends the requests of net/http's default transport through the host.
package egress

import (
	"bytes"
	"crypto/tls"
	"errors"
	"fmt"
	"io"
	"net/http"
	"os"
	"slices"
	"time"

	"tenon.dev/sdk/internal/host"
	"tenon.dev/sdk/internal/pass"
)

// Install keeps the default transport's type, which code often asserts.
func Install() {
	usual := http.DefaultTransport.(*http.Transport)
	// HTTP/2 would register itself for https.
	usual.ForceAttemptHTTP2, usual.TLSNextProto = false, map[string]func(string, *tls.Conn) http.RoundTripper{}
	usual.RegisterProtocol("http", transport{})
	usual.RegisterProtocol("https", transport{})
}

type transport struct{}

func (transport) RoundTrip(given *http.Request) (*http.Response, error) {
	request := host.Request{Method: given.Method, URL: given.URL.String(), Header: given.Header.Clone()}
	for _, framing := range []string{"Connection", "Content-Length", "Transfer-Encoding"} {
		delete(request.Header, framing)
	}
	if given.URL.User != nil {
		// The client has put it into the Authorization header.
		bare := *given.URL
		bare.User = nil
		request.URL = bare.String()
	}
	if given.Body != nil {
		body, err := io.ReadAll(given.Body)
		if err = errors.Join(err, given.Body.Close()); err != nil {
			return nil, err
		}
		request.Body = body
	}
	if err := given.Context().Err(); err != nil {
		return nil, err
	}
	if deadline, isSet := given.Context().Deadline(); isSet {
		request.Timeout = max(time.Until(deadline), time.Millisecond)
	}
	reply, err := send(request)
	if err != nil {
		return nil, err
	}
	response := &http.Response{
		Status: fmt.Sprintf("%d %s", reply.Status, http.StatusText(reply.Status)), StatusCode: reply.Status,
		Proto: "HTTP/1.1", ProtoMajor: 1, ProtoMinor: 1, Header: http.Header{},
		Body: io.NopCloser(bytes.NewReader(reply.Body)), ContentLength: int64(len(reply.Body)), Request: given,
	}
	for _, header := range reply.Header {
		response.Header.Add(header[0], header[1])
	}
	return response, nil
}

func send(request host.Request) (host.Response, error) {
	defer pass.Enter()()
	isChanging := !slices.Contains([]string{"", http.MethodGet, http.MethodHead}, request.Method)
	result := pass.Call(request, isChanging, func() pass.CallResult {
		reply, err := request.Send()
		if _, isDenied := errors.AsType[host.DeniedError](err); isDenied {
			pass.Fail(err)
		} else if errors.Is(err, host.ErrWithheld) {
			pass.Stop()
		} else if err != nil {
			return pass.CallResult{Error: err.Error()}
		}
		return pass.CallResult{Response: reply}
	})
	switch result.Error {
	case "":
		return result.Response, nil
	case os.ErrDeadlineExceeded.Error():
		return result.Response, os.ErrDeadlineExceeded
	default:
		return result.Response, errors.New(result.Error)
	}
}
