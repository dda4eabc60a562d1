package sources_test

import (
	"os"
	"strconv"
	"testing"
	"time"

	"agentsview/sources"
	st "agentsview/sources/sourcetest"
)

func TestCacheReloadsOnlyChangedFiles(t *testing.T) {
	h := st.New(t)
	m := h.Machine(0)
	m.Cache = &sources.Cache{}
	path := h.Write("file", "one")
	h.SetAge(path, time.Hour)
	readCount := 0
	load := func() string {
		m.Cache.StartGeneration()
		text, err := m.Cache.Load(path, "", func() ([]byte, error) {
			readCount++
			return os.ReadFile(path)
		})
		h.AssertNoError(err)
		return string(text) + " " + strconv.Itoa(readCount)
	}
	h.AssertEqual(load(), "one 1")
	h.AssertEqual(load(), "one 1")
	h.SetAge(h.Write("file", "two"), time.Minute)
	h.AssertEqual(load(), "two 2")
	m.Cache.StartGeneration() // a generation that does not use the entry
	h.AssertEqual(load(), "two 3")
}
