package zellij

import (
	"cmp"
	"context"
	"errors"
	"path/filepath"
	"slices"
	"strings"

	"agentsview/sources"
	"agentsview/sources/internal/command"
	"agentsview/sources/internal/proc"
)

const socketVariable = "ZELLIJ_SOCKET_DIR"

// A client holds what Zellij's client needs to reach one session.
type client struct {
	session     string
	environment []string
}

// newClient addresses s by its name. If that is unknown it uses the ID, which Zellij accepts for a session that is not in its index.
func (s server) newClient(m *sources.Machine) client {
	sessionName := s.findSessionName(m)
	isIndexed := s.hasID() && sessionName != ""
	if isIndexed {
		return client{session: sessionName, environment: s.buildIndexEnvironment(m)}
	}
	return client{session: s.key(), environment: replaceVariable(m.Variables, socketVariable, s.root())}
}

// findSessionName returns "" if s has an ID and its metadata is unreadable.
func (s server) findSessionName(m *sources.Machine) string {
	if !s.hasID() {
		return s.key()
	}
	metadata, err := s.findMetadata(m)
	if err != nil {
		return ""
	}
	return metadata.name
}

// buildIndexEnvironment returns an environment that selects the socket directory by the same variables as the server's.
// Setting socketVariable selects another index of session names, even if its value is the default directory.
func (s server) buildIndexEnvironment(m *sources.Machine) []string {
	environment := m.Variables
	isDirectorySelected := filepath.Clean(m.Getenv(socketVariable)) == s.root()
	if isDirectorySelected {
		return environment
	}
	variables := []string{socketVariable, "XDG_RUNTIME_DIR", "TMPDIR"}
	for i, value := range s.readVariables(m.Processes, variables) {
		environment = replaceVariable(environment, variables[i], value)
	}
	return environment
}

// readVariables returns the values of variables in the process of s, or nil if they are unreadable.
func (s server) readVariables(processes *proc.Table, variables []string) []string {
	candidates, _ := processes.FilterByName(func(p proc.Process) bool { return p.HasName(name) }) // empty on an error
	for _, candidate := range candidates {
		candidateServer, _ := findServer(processes, candidate) // likewise
		if candidateServer != s {
			continue
		}
		values, err := processes.Getenv(candidate.PID, variables...)
		if err == nil {
			return values
		}
	}
	return nil
}

// replaceVariable returns a copy of environment in which variable has value, or is unset if value is empty.
func replaceVariable(environment []string, variable, value string) []string {
	isReplaced := func(entry string) bool { return strings.HasPrefix(entry, variable+"=") }
	environment = slices.DeleteFunc(slices.Clone(environment), isReplaced)
	if value == "" {
		return environment
	}
	return append(environment, variable+"="+value)
}

// findCallerSession returns the name of the session that this process runs in. It is empty if that is s, or outside Zellij.
func (s server) findCallerSession(m *sources.Machine) string {
	callerName := m.Getenv("ZELLIJ_SESSION_NAME") // stale after a rename
	callerID := m.Getenv("ZELLIJ_SESSION_ID")
	if callerID == s.key() {
		return ""
	}
	if callerID != "" {
		caller := server(filepath.Join(filepath.Dir(string(s)), callerID))
		return cmp.Or(caller.findSessionName(m), callerName)
	}
	if callerName == s.findSessionName(m) {
		return ""
	}
	return callerName
}

func (c client) runAction(ctx context.Context, args ...string) (output []byte, err error) {
	for range maxAttempts {
		output, err = command.Run(ctx, c.environment, command.Command{
			Program: name,
			Args:    append([]string{"--session=" + c.session, "action"}, args...),
		})
		if !errors.Is(err, errSessionNotFound) {
			break
		}
	}
	return output, err
}
