package sourcetest

import (
	"bufio"
	"io"
	"net"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/tidwall/gjson"
)

// A Herdr is a mock server for the documented protocol of herdr 0.8.2.
type Herdr struct {
	Agents         []Fields
	Processes      map[string]Fields // by pane
	Delay          time.Duration
	RawResponses   map[string]string // response overrides, by method
	CloseOnConnect bool              // close the listener at the first connection, without a response

	mutex    sync.Mutex
	requests []string
}

// NewHerdrAgent returns an element of the agent.list response.
func (h *Home) NewHerdrAgent(pane, agent, status string, fields Fields) Fields {
	return Fields{
		"terminal_id": "term_" + pane, "pane_id": "w1:" + pane, "tab_id": "w1:t1", "workspace_id": "w1", "focused": false, "revision": 1,
		"agent": agent, "agent_status": status, "cwd": h.MakeDirectory("app"), "tokens": Fields{"key": Secret},
	}.With(fields)
}

// AddHerdr starts server on a Unix socket, whose path is relative to the home.
func (h *Home) AddHerdr(socket string, server *Herdr) *Herdr {
	h.t.Helper()
	h.MakeDirectory(filepath.Dir(socket))
	listener, err := net.Listen("unix", h.Path(socket))
	h.AssertNoError(err)
	h.t.Cleanup(func() { _ = listener.Close() })
	go func() {
		for {
			conn, err := listener.Accept()
			if err != nil {
				return
			}
			if server.CloseOnConnect {
				_ = listener.Close()
				_ = conn.Close()
				return
			}
			go server.serve(conn)
		}
	}()
	return server
}

func (s *Herdr) serve(conn net.Conn) {
	defer conn.Close()
	request, err := bufio.NewReader(conn).ReadString('\n')
	if err != nil {
		return
	}
	time.Sleep(s.Delay)
	_, _ = io.WriteString(conn, s.handleRequest(gjson.Parse(request))+"\n")
}

// Requests returns the sorted, distinct requests as "method" or "method=target", separated by spaces.
func (s *Herdr) Requests() string {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	slices.Sort(s.requests)
	return strings.Join(slices.Compact(slices.Clone(s.requests)), " ")
}

func (s *Herdr) handleRequest(request gjson.Result) string {
	method := request.Get("method").Str
	s.mutex.Lock()
	target := request.Get("params.target").Str
	if method == "pane.focus" {
		target = request.Get("params.pane_id").Str
	}
	s.requests = append(s.requests, strings.TrimSuffix(method+"="+target, "="))
	s.mutex.Unlock()
	if raw, replaced := s.RawResponses[method]; replaced {
		return raw
	}
	result := map[string]Fields{
		"agent.list":        {"type": "agent_list", "agents": append([]Fields{}, s.Agents...)},
		"workspace.list":    {"type": "workspace_list", "workspaces": []Fields{{"workspace_id": "w1", "label": "api"}}},
		"tab.list":          {"type": "tab_list", "tabs": []Fields{{"tab_id": "w1:t1", "label": "review"}}},
		"pane.process_info": {"type": "pane_process_info", "process_info": s.Processes[request.Get("params.pane_id").Str]},
		"pane.focus":        {"type": "pane_info"},
		"agent.focus":       {"type": "agent_info"},
	}[method]
	if result == nil || request.Get("id").Type != gjson.String || !request.Get("params").IsObject() {
		return `{"id":"","error":{"code":"invalid_request","message":"invalid request"}}`
	}
	return Fields{"id": request.Get("id").Str, "result": result}.String()
}
