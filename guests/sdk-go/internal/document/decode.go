package document

import (
	"errors"

	jsoniter "github.com/json-iterator/go"
)

// Decoding is most of a pass's time, and this is several times as fast as encoding/json. Like client-go, it minds case.
var decoder = jsoniter.Config{CaseSensitive: true}.Froze()

// Decode reads JSON into a Go value.
func Decode(text []byte, into any) error { return decoder.Unmarshal(text, into) }

// Parse reads a mapping, and leaves out its nulls as the API server does.
func Parse(text []byte) (Object, error) {
	reader := decoder.BorrowIterator(text)
	defer decoder.ReturnIterator(reader)
	if reader.WhatIsNext() != jsoniter.ObjectValue {
		return nil, errors.New("not a JSON object")
	}
	object := read(reader).(Object)
	if reader.Error != nil {
		return nil, reader.Error
	}
	return object, nil
}

func read(reader *jsoniter.Iterator) any {
	switch reader.WhatIsNext() {
	case jsoniter.ObjectValue:
		object := Object{}
		reader.ReadMapCB(func(reader *jsoniter.Iterator, name string) bool {
			if member := read(reader); member != nil {
				object[name] = member
			}
			return reader.Error == nil
		})
		return object
	case jsoniter.ArrayValue:
		items := []any{}
		reader.ReadArrayCB(func(reader *jsoniter.Iterator) bool {
			items = append(items, read(reader))
			return reader.Error == nil
		})
		return items
	case jsoniter.NumberValue:
		number := reader.ReadNumber()
		if whole, err := number.Int64(); err == nil {
			return whole
		}
		fraction, err := number.Float64()
		if err != nil {
			reader.ReportError("reading a number", err.Error())
		}
		return fraction
	default:
		return reader.Read()
	}
}

// Warm has the encoder and the decoder study the types behind some pointers, which every pass would otherwise do again.
func Warm(pointers ...any) {
	for _, pointer := range pointers {
		_ = Decode([]byte("{}"), pointer)
		Text(pointer)
	}
}

// Head is what names an object.
type Head struct {
	Metadata struct {
		Namespace string `json:"namespace"`
		Name      string `json:"name"`
		UID       string `json:"uid"`
	} `json:"metadata"`
}
