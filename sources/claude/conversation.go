package claude

import (
	"cmp"
	"errors"
	"io/fs"
	"path/filepath"
	"strconv"
	"strings"
	"time"
	"unicode"
	"unicode/utf16"

	"agentsview/report"
	"agentsview/sources"
	"agentsview/sources/internal/disk"
)

const transcriptExtension = ".jsonl"

// A conversation holds the values needed to locate a transcript.
type conversation struct {
	home, id, cwd string
	movedFrom     string // the ID of the conversation that contains the earlier turns
	knownPath     string
	idleSince     time.Time // zero unless the session is idle

	machine *sources.Machine
	scanner *projectScanner
}

// projectsDirectory returns the root of all transcripts. Problems name this directory,
// because the path of a transcript reveals the working directory.
func (c conversation) projectsDirectory() string { return filepath.Join(c.home, "projects") }

// findTranscript returns the transcript path. The error satisfies disk.IsNotExist only if
// the transcript is known not to exist, as before the first prompt.
func (c conversation) findTranscript() (string, error) {
	isFileName := c.id != "" && string(report.NewID(c.id)) == c.id
	if !isFileName {
		return "", fs.ErrNotExist
	}
	file := c.id + transcriptExtension
	if filepath.Base(c.knownPath) == file && disk.Exists(c.knownPath) {
		return c.knownPath, nil
	}
	defaultPath := filepath.Join(c.projectsDirectory(), encodeProjectName(c.cwd), file)
	err := disk.CheckExists(defaultPath)
	if !disk.IsNotExist(err) {
		return defaultPath, err
	}
	// cwd contains a symbolic link, or the session has moved into a worktree.
	return c.searchCached()
}

// newRecordConversation returns the conversation of a session that has already been listed.
func newRecordConversation(machine *sources.Machine, record report.Record, home, cwd string) conversation {
	c := conversation{machine: machine, home: home, id: record.ID, movedFrom: record.PreviousID, cwd: cwd, knownPath: record.File}
	c.scanner = &projectScanner{}
	c.scanner.addTarget(c)
	return c
}

// previous returns the conversation that was moved into this one.
func (c conversation) previous() conversation {
	c.id = c.movedFrom
	c.movedFrom = ""
	c.knownPath = ""
	return c
}

// encodeProjectName returns the name of the directory under projects/ for cwd. It matches Claude Code's encoding.
func encodeProjectName(cwd string) string {
	const maxLength = 200
	var encoded strings.Builder
	var hash int32
	for _, unit := range utf16.Encode([]rune(cwd)) {
		hash = hash*31 + int32(unit)
		isAlphanumeric := unicode.IsLetter(rune(unit)) || unicode.IsDigit(rune(unit))
		if isAlphanumeric && unit <= unicode.MaxASCII {
			encoded.WriteByte(byte(unit))
		} else {
			encoded.WriteByte('-')
		}
	}
	if encoded.Len() <= maxLength {
		return encoded.String()
	}
	magnitude := max(int64(hash), -int64(hash))
	return encoded.String()[:maxLength] + "-" + strconv.FormatInt(magnitude, 36)
}

// searchCached finds a transcript that is not in the project directory of c.cwd.
func (c conversation) searchCached() (string, error) {
	path, err := c.machine.Cache.Load(c.projectsDirectory(), "path of "+c.id, c.searchProjects)
	hasMoved := err == nil && !disk.Exists(path)
	if hasMoved {
		return c.searchProjects()
	}
	return path, err
}

func (c conversation) searchProjects() (string, error) {
	// A session that moved into a worktree or a subdirectory still writes to its original project directory.
	for _, ancestor := range disk.ListAncestors(filepath.Dir(c.cwd), "") {
		path := filepath.Join(c.projectsDirectory(), encodeProjectName(ancestor), c.id+transcriptExtension)
		if disk.Exists(path) {
			return path, nil
		}
	}
	isStablyIdle := !c.idleSince.IsZero() && c.machine.Now.Sub(c.idleSince) > startupGracePeriod
	if !isStablyIdle {
		return c.scanner.findTranscript(c.projectsDirectory(), c.id)
	}
	// An idle session cannot create a transcript, so a negative result is cached too.
	variant := "path of " + c.id + " since " + formatCacheVariant(c.idleSince)
	path, err := c.machine.Cache.Load(c.projectsDirectory(), variant, func() (string, error) {
		path, err := c.scanner.findTranscript(c.projectsDirectory(), c.id)
		if disk.IsNotExist(err) {
			return "", nil
		}
		return path, err
	})
	if err == nil && path == "" {
		return "", fs.ErrNotExist
	}
	return path, err
}

// A projectScanner lists each project directory at most once for all conversations
// of a profile, and stops as soon as the requested transcript is found.
type projectScanner struct {
	targetIDs      []string
	paths          map[string]string // by target ID; "" until the transcript is found
	remainingNames []string
	err            error // set if a directory could not be listed
}

// addTarget must be called for every conversation before the first findTranscript.
func (s *projectScanner) addTarget(c conversation) {
	s.targetIDs = append(s.targetIDs, c.id, c.movedFrom)
}

func (s *projectScanner) findTranscript(projectsDirectory, id string) (string, error) {
	if s.paths == nil {
		s.paths = map[string]string{}
		for _, id := range s.targetIDs {
			s.paths[id] = ""
		}
		s.err = disk.CheckExists(projectsDirectory)
		if s.err == nil {
			s.remainingNames, s.err = disk.ListNames(projectsDirectory)
		}
	}
	for s.paths[id] == "" && len(s.remainingNames) > 0 {
		s.scanDirectory(filepath.Join(projectsDirectory, s.remainingNames[0]))
		s.remainingNames = s.remainingNames[1:]
	}
	path := s.paths[id]
	if path == "" {
		return "", cmp.Or(s.err, fs.ErrNotExist)
	}
	return path, disk.CheckExists(path)
}

func (s *projectScanner) scanDirectory(directory string) {
	names, err := disk.ListNames(directory)
	if err != nil && !disk.IsNotExist(err) {
		s.err = err
	}
	for _, fileName := range names {
		id, isTranscript := strings.CutSuffix(fileName, transcriptExtension)
		path, isTarget := s.paths[id]
		if isTranscript && isTarget && path == "" {
			s.paths[id] = filepath.Join(directory, fileName)
		}
	}
}

// loadCachedScan is sources.LoadCached for a transcript scan. It also caches report.TooLarge,
// because repeating the scan would be expensive and would reach the same limit.
func loadCachedScan[T any](m *sources.Machine, path, variant string, scan func() (T, error)) (T, error) {
	type result struct {
		value    T
		limitErr error
	}
	cached, err := m.Cache.Load(path, variant, func() (result, error) {
		value, err := scan()
		if errors.Is(err, report.TooLarge) {
			return result{value, err}, nil
		}
		return result{value: value}, err
	})
	return cached.value, cmp.Or(err, cached.limitErr)
}

func formatCacheVariant(t time.Time) string { return strconv.FormatInt(t.UnixMicro(), 10) }
