package herdr

import (
	"bufio"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"io"
	"net"
	"os"
	"syscall"

	"agentsview/report"
	"agentsview/sources/internal/disk"
	"agentsview/sources/internal/jsondoc"
)

var (
	errNotRunning = errors.New("no server is listening on the socket")
	errPaneClosed = errors.New("pane not found")

	// The server also returns invalid_request for an unknown method.
	errorByCode = map[string]error{"invalid_request": report.Unsupported, "pane_not_found": errPaneClosed}
)

// A server is the path of a herdr socket.
type server string

// call sends one request. The protocol requires a new connection for each.
func (s server) call(ctx context.Context, m method, p params) (result, error) {
	line, err := s.roundTrip(ctx, request{ID: "1", Method: m, Params: p})
	if errors.Is(err, report.Unavailable) && s.hasExited(ctx) {
		return result{}, errNotRunning
	}
	if err != nil {
		return result{}, err
	}
	return parseReply(line)
}

// roundTrip sends r as one line and returns the response line.
func (s server) roundTrip(ctx context.Context, r request) ([]byte, error) {
	// Marshal before connecting: a request that is incomplete at the server's first read is delayed by 100 ms.
	data, err := json.Marshal(r)
	if err != nil {
		return nil, err
	}
	conn, err := s.connect(ctx)
	if err != nil {
		return nil, err
	}
	defer conn.Close()
	deadline, _ := ctx.Deadline() // the zero time means no deadline
	err = conn.SetDeadline(deadline)
	if err != nil {
		return nil, err
	}
	_, _ = conn.Write(append(data, '\n')) // the read below reports a failure
	line, err := bufio.NewReader(io.LimitReader(conn, jsondoc.MaxRecordBytes)).ReadBytes('\n')
	switch {
	case errors.Is(err, os.ErrDeadlineExceeded):
		return nil, report.Timeout
	case len(line) >= jsondoc.MaxRecordBytes:
		return nil, report.TooLarge
	case len(line) == 0:
		return nil, report.Unavailable
	}
	return line, nil
}

func (s server) connect(ctx context.Context) (net.Conn, error) {
	conn, err := (&net.Dialer{}).DialContext(ctx, "unix", string(s))
	if err == nil {
		return conn, nil
	}
	// A path that is too long for a socket address fails even if it does not exist, so the file is checked too.
	isMissing := disk.IsNotExist(err) || disk.IsNotExist(disk.CheckExists(string(s)))
	isStale := errors.Is(err, syscall.ECONNREFUSED) || errors.Is(err, syscall.ENOTSOCK)
	if isMissing || isStale {
		return nil, errNotRunning
	}
	return nil, err
}

// hasExited distinguishes a server that closed the connection on exit from one that is failing.
func (s server) hasExited(ctx context.Context) bool {
	conn, err := s.connect(ctx)
	if err == nil {
		_ = conn.Close() // nothing was sent
	}
	return errors.Is(err, errNotRunning)
}

func parseReply(line []byte) (result, error) {
	var response reply
	err := jsondoc.Decode(line, &response)
	switch {
	case response.Error != nil:
		return result{}, cmp.Or(errorByCode[response.Error.Code], error(report.Unavailable))
	case err != nil || response.Result == nil:
		return result{}, report.Malformed
	}
	return *response.Result, nil
}
