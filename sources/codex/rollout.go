package codex

import (
	"bytes"
	"encoding/json/jsontext"
	"iter"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"time"

	"agentsview/report"
	"agentsview/sources"
	"agentsview/sources/internal/disk"
	"agentsview/sources/internal/jsondoc"
)

const (
	rolloutDirectory = "sessions"
	rolloutSuffix    = ".jsonl"
	day              = 24 * time.Hour
	// maxSearchAge limits the number of daily directories that are searched for a rollout.
	maxSearchAge = 3660 * day
)

// parseRolloutID returns the ID in rollout-TIME-ID.jsonl or, after a revert,
// rollout-TIME-ID_OTHER.jsonl. It returns "" for any other file name.
func parseRolloutID(path string) string {
	if !strings.HasSuffix(path, rolloutSuffix) {
		return ""
	}
	return parseFileID(path)
}

// parseFileID is parseRolloutID for any extension, such as the .jsonl.zst of a compressed rollout.
func parseFileID(path string) string {
	const idStart = len("rollout-2027-01-02T17-17-49-")
	file := filepath.Base(path)
	if !strings.HasPrefix(file, "rollout-") || len(file) < idStart+idLength {
		return ""
	}
	return file[idStart : idStart+idLength]
}

// findRollout returns the newest rollout of thread id, or "" before its first prompt.
// It searches the days up to until, to within one day. With an error it returns the path that caused the error.
func findRollout(homeDirectory, id string, now, until time.Time) (string, error) {
	root := filepath.Join(homeDirectory, rolloutDirectory)
	err := disk.CheckExists(root)
	if disk.IsNotExist(err) {
		return "", nil
	}
	if err != nil {
		return root, err
	}
	created := parseUUIDTime(id)
	if now.Sub(created).Abs() > maxSearchAge {
		return root, report.Unsupported // id contains no plausible creation time
	}
	for date := range listSearchDays(created, until) {
		path, err := findRolloutInDirectory(filepath.Join(root, date), id)
		if path != "" {
			return path, err
		}
	}
	return "", nil
}

// listSearchDays yields, newest first, each YYYY/MM/DD that may hold a rollout started between created and until.
func listSearchDays(created, until time.Time) iter.Seq[string] {
	// Directories are named in local time, which is within a day of UTC.
	first := created.UTC().Truncate(day).Add(-day)
	last := sources.MaxTime(until, created).UTC().Add(day)
	return func(yield func(string) bool) {
		for date := last; !date.Before(first); date = date.Add(-day) {
			if !yield(date.Format("2006/01/02")) {
				return
			}
		}
	}
}

// findRolloutInDirectory is findRollout for the directory of one day.
func findRolloutInDirectory(directory, id string) (string, error) {
	names, err := disk.ListNames(directory)
	if err != nil && !disk.IsNotExist(err) {
		return directory, err
	}
	for _, file := range slices.Backward(names) {
		if parseRolloutID(file) == id {
			return filepath.Join(directory, file), nil
		}
	}
	for _, file := range names {
		if strings.Contains(file, id) {
			return filepath.Join(directory, file), report.Unsupported // compressed, or an unknown naming scheme
		}
	}
	return "", nil
}

const (
	idLength = len("01a2d768-5984-7a83-809c-51ece575c909")
	// shortHeaderBytes usually covers all fields before base_instructions, which is about 19 KB.
	shortHeaderBytes = 4 << 10
	maxHeaderBytes   = jsondoc.MaxRecordBytes
)

// errIncompleteHeader means that the first line of a rollout has no newline yet.
var errIncompleteHeader error = report.SyntaxError{Line: 1}

// A header is the payload of a rollout's first line.
type header struct {
	RootID       string         `json:"session_id"`
	ParentID     string         `json:"parent_thread_id"` // set only for a subagent, like Role and Nickname
	ForkedFromID string         `json:"forked_from_id"`
	Role         string         `json:"agent_role"`
	Nickname     string         `json:"agent_nickname"`
	Cwd          string         `json:"cwd"`
	Version      string         `json:"cli_version"` // the release that created the thread
	Originator   string         `json:"originator"`  // the client that created the thread
	Source       jsontext.Value `json:"source"`      // a string, or an object for a subagent
}

// isNonInteractive reports whether the thread was created by `codex exec`, which never requests approval.
func (h *header) isNonInteractive() bool { return string(h.Source) == `"exec"` }

func readHeader(path string) (header, error) {
	if !strings.HasSuffix(path, rolloutSuffix) {
		return header{}, report.Unsupported // compressed
	}
	start, err := disk.ReadHead(path, shortHeaderBytes)
	if err != nil {
		return header{}, err
	}
	// Decoding base_instructions would take longer than all other reads for a thread.
	fields, _, hasInstructions := bytes.Cut(start, []byte(`,"base_instructions":`))
	if hasInstructions {
		short, err := decodeHeader(slices.Concat(fields, []byte("}}")))
		if err == nil && short.Cwd != "" {
			return short, nil
		}
	}
	if bytes.IndexByte(start, '\n') < 0 {
		start, err = disk.ReadHead(path, maxHeaderBytes)
		if err != nil {
			return header{}, err
		}
	}
	line, _, isComplete := bytes.Cut(start, []byte("\n"))
	switch {
	case isComplete:
		return decodeHeader(line)
	case len(start) == maxHeaderBytes:
		return header{}, report.TooLarge
	}
	return header{}, errIncompleteHeader
}

func decodeHeader(line []byte) (header, error) {
	var record struct {
		Type    string `json:"type"`
		Payload header `json:"payload"`
	}
	err := jsondoc.Decode(line, &record)
	if err != nil {
		return header{}, err
	}
	if record.Type != "session_meta" {
		return header{}, report.Unsupported
	}
	return record.Payload, nil
}

// parseUUIDTime returns the timestamp of a version 7 UUID, such as a thread or turn ID. Otherwise it returns the zero time.
func parseUUIDTime(id string) time.Time {
	const versionDigit = 14
	if len(id) != idLength || id[versionDigit] != '7' {
		return time.Time{}
	}
	milliseconds, err := strconv.ParseInt(id[:8]+id[9:13], 16, 64)
	if err != nil {
		return time.Time{}
	}
	return jsondoc.FromUnixMilli(milliseconds)
}
