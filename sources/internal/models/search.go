package models

import (
	"bytes"
	"encoding/json/jsontext"
	"errors"
	"io"
	"strings"

	"github.com/tidwall/gjson"

	"agentsview/report"
	"agentsview/sources/internal/jsondoc"
)

const (
	searchBufferBytes = 64 << 10
	// The text after a match is read in windows that grow until one contains the entire value.
	firstWindowBytes = 512
	windowGrowth     = 4
)

// A catalogText is the JSON of a catalog, which has megabytes. It is searched for one provider instead of being parsed.
type catalogText struct {
	*io.SectionReader
	isEscaped bool // the catalog is a string within another JSON document
}

// findModels returns the "models" object of the first key named provider that has one.
func (c catalogText) findModels(provider string) (gjson.Result, error) {
	if c.Size() > jsondoc.MaxConfigBytes {
		return gjson.Result{}, report.TooLarge
	}
	key := c.encodeKey(provider)
	buffer := make([]byte, searchBufferBytes+len(key)-1) // consecutive reads overlap, so that no key is split
	for start := int64(0); start < c.Size(); start += searchBufferBytes {
		chunk, err := c.readChunk(buffer, start)
		if err != nil {
			return gjson.Result{}, err
		}
		for rest := chunk; ; {
			var found bool
			_, rest, found = bytes.Cut(rest, key)
			if !found {
				break
			}
			value, err := c.readValueAfterKey(start + int64(len(chunk)-len(rest)))
			models := value.Get("models")
			if err != nil || models.IsObject() {
				return models, err
			}
		}
	}
	return gjson.Result{}, nil
}

// encodeKey returns name as it is stored, with its quotation marks.
func (c catalogText) encodeKey(name string) []byte {
	key, _ := jsontext.AppendQuote(nil, name) // invalid UTF-8 is replaced, and then matches no key
	if c.isEscaped {
		key, _ = jsontext.AppendQuote(nil, key)
		key = key[1 : len(key)-1]
	}
	return key
}

func (c catalogText) readChunk(buffer []byte, offset int64) ([]byte, error) {
	size, err := c.ReadAt(buffer, offset)
	if errors.Is(err, io.EOF) {
		err = nil
	}
	return buffer[:size], err
}

// readValueAfterKey returns the zero Result unless a colon and a complete value follow offset.
func (c catalogText) readValueAfterKey(offset int64) (gjson.Result, error) {
	for size := firstWindowBytes; ; size *= windowGrowth {
		window, err := c.readChunk(make([]byte, size), offset)
		if err != nil {
			return gjson.Result{}, err
		}
		text := string(window)
		if c.isEscaped {
			text = gjson.Parse(`"` + text + `"`).Str
		}
		text, isKey := strings.CutPrefix(strings.TrimSpace(text), ":")
		text = strings.TrimSpace(text)
		value := gjson.Get("["+text, "0")
		isComplete := len(value.Raw) < len(text) // at least the closing brace of the catalog follows
		switch {
		case isKey && isComplete:
			return value, nil
		case !isKey, len(window) < size:
			return gjson.Result{}, nil
		}
	}
}
