//go:build wasip1

package host

import "unsafe"

// Incoming is a request for the server export.
type Incoming struct {
	Method, Path string
	Header       [][2]string
	Body         []byte
}

// Headers reads a list<tuple<string, string>>.
func Headers(address, length uint32) (all [][2]string) {
	for _, header := range sliceAt[[2]span](address, length) {
		all = append(all, [2]string{header[0].String(), header[1].String()})
	}
	return all
}

// What the returned response points to.
var (
	returnedTexts   []string
	returnedHeaders []span
)

// ReturnResponse is the result of an export that returns a response.
func ReturnResponse(response Response) unsafe.Pointer {
	for _, header := range response.Header {
		for _, text := range header {
			returnedTexts = append(returnedTexts, valid(text))
			returnedHeaders = append(returnedHeaders, spanOf(returnedTexts[len(returnedTexts)-1]))
		}
	}
	returned = string(response.Body)
	headers, body := uintptr(unsafe.Pointer(unsafe.SliceData(returnedHeaders))), spanOf(returned)
	result = [...]uint32{uint32(response.Status), uint32(headers), uint32(len(response.Header)), body[0], body[1], 0}
	return unsafe.Pointer(&result)
}
