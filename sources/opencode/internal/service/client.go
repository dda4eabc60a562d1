package service

import (
	"bufio"
	"bytes"
	"context"
	"errors"
	"io"
	"net"
	"net/http"
	"net/netip"
	"os"
	"slices"

	"github.com/tidwall/gjson"

	"agentsview/report"
	"agentsview/sources/internal/jsondoc"
	"agentsview/sources/opencode/internal/variant"
)

const (
	// MaxBodyBytes limits one response body. Messages include complete tool outputs.
	MaxBodyBytes = 32 << 20
	// MaxHeaderBytes is the additional allowance for the headers of pipelined responses.
	MaxHeaderBytes = 1 << 20
)

var (
	// ErrNotFound is the error for status 404.
	ErrNotFound         = errors.Join(errors.New("route or session not found"), report.Unsupported)
	errDirectoryDeleted = errors.Join(errors.New("directory was deleted and unloaded"), ErrNotFound)
)

// A Client sends GET requests to one service. It pipelines them, which is a third
// faster, and falls back to sequential requests if the service closes the connection.
type Client struct {
	Registration
	ctx          context.Context
	conn         net.Conn
	limiter      io.LimitedReader
	reader       *bufio.Reader
	pending      []string // request targets whose response has not been read
	sentCount    int      // how many of pending have been written
	isSequential bool
}

// NewClient returns a client that connects on first use and is limited by the deadline of ctx.
func NewClient(ctx context.Context, registration Registration) *Client {
	return &Client{Registration: registration, ctx: ctx}
}

// Close closes the connection. A later request opens a new one.
func (c *Client) Close() {
	if c.conn != nil {
		_ = c.conn.Close()
	}
	c.conn = nil
	c.sentCount = 0
}

// Send writes requests, whose responses must be received in order. After an error, receiving retries the write.
func (c *Client) Send(targets ...string) error {
	c.enqueue(targets...)
	return c.flush()
}

// enqueue defers the write until a response is received.
func (c *Client) enqueue(targets ...string) { c.pending = append(c.pending, targets...) }

func (c *Client) flush() error {
	limit := len(c.pending)
	if c.isSequential {
		limit = min(limit, 1)
	}
	if c.sentCount >= limit {
		return nil
	}
	err := c.connect()
	if err != nil {
		return err
	}
	var buffer bytes.Buffer
	for _, target := range c.pending[c.sentCount:limit] {
		err := c.writeRequest(&buffer, target)
		if err != nil {
			return report.Malformed
		}
	}
	c.sentCount = limit
	_, _ = c.conn.Write(buffer.Bytes()) // after a failure, reading the response fails too
	return nil
}

func (c *Client) writeRequest(w io.Writer, target string) error {
	request, err := http.NewRequestWithContext(c.ctx, http.MethodGet, "http://"+c.address.String()+target, nil)
	if err != nil {
		return err
	}
	request.Header["User-Agent"] = nil
	if c.password != "" {
		request.SetBasicAuth(variant.OpenCodeName, c.password)
	}
	return request.Write(w)
}

func (c *Client) connect() error {
	if c.conn != nil {
		return nil
	}
	deadline, _ := c.ctx.Deadline()
	dialer := net.Dialer{Deadline: deadline, KeepAlive: -1}
	// A cancellable context would start a goroutine.
	conn, err := dialer.DialTCP(context.WithoutCancel(c.ctx), "tcp", netip.AddrPort{}, c.address)
	if err != nil {
		return classifyNetworkError(err)
	}
	c.conn = conn
	c.limiter.R = conn
	c.reader = bufio.NewReader(&c.limiter)
	return conn.SetDeadline(deadline)
}

func classifyNetworkError(err error) report.ProblemKind {
	networkErr, isNetworkErr := errors.AsType[net.Error](err)
	switch {
	case isNetworkErr && networkErr.Timeout():
		return report.Timeout
	case errors.Is(err, os.ErrPermission): // denied by a sandbox
		return report.Unreadable
	}
	return report.Unavailable
}

// receiveBody returns the body of the next response, or an error if its status is not 200.
func (c *Client) receiveBody() ([]byte, error) {
	status, body, err := c.roundTrip()
	if errors.Is(err, report.Unavailable) && !c.isSequential {
		c.isSequential = true
		status, body, err = c.roundTrip()
	}
	c.pending = c.pending[1:]
	switch {
	case err != nil:
		return nil, err
	case status == http.StatusOK:
		return body, nil
	case status == http.StatusUnauthorized, status == http.StatusForbidden:
		return nil, report.Unauthorized
	case status == http.StatusNotFound:
		failure, _ := jsondoc.Parse(body) // empty if the body is not JSON
		if failure.Get("_tag").Str == "LocationNotFoundError" {
			return nil, errDirectoryDeleted
		}
		return nil, ErrNotFound
	case status >= http.StatusInternalServerError: // also during startup and shutdown
		return nil, report.Unavailable
	}
	return nil, report.Unsupported
}

// roundTrip writes the pending requests and reads one response.
func (c *Client) roundTrip() (status int, body []byte, err error) {
	err = c.flush()
	if err != nil {
		return 0, nil, err
	}
	response, body, err := c.readResponse() //nolint:bodyclose // see readResponse
	c.sentCount--
	if err != nil {
		c.Close()
		return 0, nil, err
	}
	if response.Close {
		c.isSequential = true
		c.Close()
	}
	return response.StatusCode, body, nil
}

func (c *Client) readResponse() (response *http.Response, body []byte, err error) {
	c.limiter.N = MaxBodyBytes + MaxHeaderBytes
	response, err = http.ReadResponse(c.reader, nil) // never closed, because Close would drain an oversized body
	if err == nil {
		if response.ContentLength > MaxBodyBytes {
			return nil, nil, report.TooLarge
		}
		body, err = io.ReadAll(response.Body)
	}
	if c.limiter.N <= 0 {
		return nil, nil, report.TooLarge
	}
	if err != nil {
		return nil, nil, classifyNetworkError(err)
	}
	return response, body, nil
}

func (c *Client) receiveJSON[T any]() (T, error) {
	var value T
	body, err := c.receiveBody()
	if err == nil {
		err = jsondoc.Decode(body, &value)
	}
	return value, err
}

// receiveList may return partially decoded items together with an error.
func (c *Client) receiveList[T any]() (listResponse[T], error) {
	list, err := c.receiveJSON[listResponse[T]]()
	if err == nil && list.Data == nil {
		return list, report.Malformed
	}
	return list, err
}

// ReceiveRawList returns the items of the next response without decoding them, because they can be large.
func (c *Client) ReceiveRawList() (items []gjson.Result, nextCursor string, err error) {
	body, err := c.receiveBody()
	if err != nil {
		return nil, "", err
	}
	document, err := jsondoc.Parse(body)
	if err != nil {
		return nil, "", err
	}
	data := document.Get("data")
	if !data.IsArray() {
		return nil, "", report.Malformed
	}
	return data.Array(), document.Get("cursor.next").Str, nil
}

// ReceiveLoadedDirectories decodes the response to LoadedRoute. It does not normalize the paths.
func (c *Client) ReceiveLoadedDirectories() ([]string, error) {
	locations, err := c.receiveJSON[[]location]()
	if err != nil {
		return nil, err
	}
	var directories []string
	for _, loaded := range locations {
		directories = append(directories, loaded.Directory)
	}
	// A request with an empty directory would load the working directory of the service.
	if locations == nil || slices.Contains(directories, "") {
		return nil, report.Malformed
	}
	slices.Sort(directories)
	return slices.Compact(directories), nil
}
