package zellij

import (
	"context"
	"encoding/hex"
	"errors"
	"io/fs"
	"net"
	"path/filepath"
	"slices"
	"strconv"
	"time"

	"agentsview/report"
	"agentsview/report/redact"
	"agentsview/sources"
	"agentsview/sources/internal/command"
	"agentsview/sources/internal/disk"
	"agentsview/sources/internal/jsondoc"
	"agentsview/sources/internal/proc"
)

const (
	// maxAttempts allows retries: Zellij's client can miss its session or the response while another client connects.
	maxAttempts = 4

	errSessionNotFound = command.ExitError(1) // the action did not run, so a retry is safe
	errUnknownAction   = command.ExitError(2)
)

// A server is the socket path of a live Zellij session: ROOT/VERSION/KEY.
type server string

// findServer returns the server that p runs, or "".
func findServer(processes *proc.Table, p proc.Process) (server, error) {
	if !p.HasName(name) {
		return "", nil
	}
	args, err := processes.Args(p.PID)
	if errors.Is(err, proc.ErrExited) {
		return "", nil
	}
	flag := slices.Index(args, "--server")
	if flag < 0 || flag+1 == len(args) {
		return "", err
	}
	return server(args[flag+1]), nil
}

// key names the socket and the cache directory. It is the session's name or, from Zellij 0.46, its ID.
func (s server) key() string { return filepath.Base(string(s)) }

// hasID reports whether key has the form of a session ID.
func (s server) hasID() bool {
	const idBytes = 6
	id, err := hex.DecodeString(s.key())
	return err == nil && len(id) == idBytes
}

func (s server) version() string { return filepath.Base(filepath.Dir(string(s))) }

func (s server) root() string { return filepath.Dir(filepath.Dir(string(s))) }

func (s server) newPane(id int) report.Pane {
	return report.Pane{Manager: redact.NewName(name), ID: formatPaneID(id), Server: string(s)}
}

func formatPaneID(id int) redact.Name { return redact.NewName(terminalPrefix + strconv.Itoa(id)) }

// runAction runs `zellij action` for this session.
func (s server) runAction(ctx context.Context, m *sources.Machine, args ...string) ([]byte, error) {
	return s.newClient(m).runAction(ctx, args...)
}

// runQuery runs a read-only action, and retries if the output is empty.
func (s server) runQuery(ctx context.Context, m *sources.Machine, args ...string) ([]byte, error) {
	for range maxAttempts {
		output, err := s.runAction(ctx, m, args...)
		if errors.Is(err, errUnknownAction) {
			return nil, report.Unsupported
		}
		if err != nil || len(output) > 0 {
			return output, err
		}
	}
	return nil, report.Unavailable
}

// listTerminals returns the panes that are not plugins. It prefers the metadata file, because
// Zellij's client is slow and deletes stale sockets.
func (s server) listTerminals(ctx context.Context, m *sources.Machine) ([]pane, error) {
	metadata, err := s.findMetadata(m)
	listed := metadata.panes
	if disk.IsNotExist(err) {
		listed, err = s.queryPanes(ctx, m)
	}
	if err != nil {
		return nil, err
	}
	return slices.DeleteFunc(listed, func(p pane) bool { return p.IsPlugin }), nil
}

func (s server) findMetadata(m *sources.Machine) (sessionMetadata, error) {
	caches := m.ListXDGDirectories("XDG_CACHE_HOME", ".cache", name)
	caches = append(caches, m.JoinHome("Library/Caches/org.Zellij-Contributors.Zellij"))
	for _, cache := range disk.DeduplicatePaths(caches...) {
		path := filepath.Join(cache, s.version(), "session_info", s.key(), "session-metadata.kdl")
		metadata, err := disk.RetryPartialWrite(path, func() (sessionMetadata, error) { return readMetadata(path) })
		if !disk.IsNotExist(err) {
			return metadata, err
		}
	}
	return sessionMetadata{}, fs.ErrNotExist
}

func readMetadata(path string) (sessionMetadata, error) {
	data, err := disk.ReadFile(path, jsondoc.MaxRecordBytes)
	if err != nil {
		return sessionMetadata{}, err
	}
	listed, err := parseMetadata(string(data))
	return sessionMetadata{name: parseSessionName(string(data)), panes: listed}, err
}

func (s server) queryPanes(ctx context.Context, m *sources.Machine) ([]pane, error) {
	output, err := s.runQuery(ctx, m, "list-panes", "--json")
	if err != nil {
		return nil, err
	}
	var listed []pane
	err = jsondoc.Decode(output, &listed)
	if err != nil || listed == nil {
		return nil, report.Malformed
	}
	return listed, nil
}

// maxStartupDelay is how long a server may take to create its socket. A newer socket may belong to another server.
const maxStartupDelay = 2 * time.Second

// resolveRename returns the current socket of process. Before Zellij 0.46, renaming a session moves its socket,
// but the server's arguments keep the old path.
func (s server) resolveRename(ctx context.Context, process proc.Process) server {
	creationTime := disk.ModTime(string(s))
	isOriginalSocket := !creationTime.IsZero() && creationTime.Before(process.Started.Add(maxStartupDelay))
	if isOriginalSocket {
		return s
	}
	directory := filepath.Dir(string(s))
	sessions, _ := disk.ListNames(directory) // on an error, the query of the old socket reports the failure
	for _, session := range sessions {
		socket := filepath.Join(directory, session)
		if findListenerPID(ctx, socket) == process.PID {
			return server(socket)
		}
	}
	return s
}

// findListenerPID returns the PID that listens on socket, or 0. It sends no data.
func findListenerPID(ctx context.Context, socket string) int {
	conn, err := (&net.Dialer{}).DialUnix(ctx, "unix", nil, &net.UnixAddr{Name: socket, Net: "unix"})
	if err != nil {
		return 0
	}
	defer conn.Close()
	raw, err := conn.SyscallConn()
	if err != nil {
		return 0
	}
	pid := 0
	_ = raw.Control(func(descriptor uintptr) { pid = getPeerPID(int(descriptor)) }) // pid stays 0 on an error
	return pid
}
