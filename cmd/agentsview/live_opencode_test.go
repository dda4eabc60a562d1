//go:build live && linux

package main

import (
	"context"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/netip"
	"net/url"
	"os"
	"strconv"
	"strings"
	"syscall"

	"github.com/tidwall/gjson"

	st "agentsview/sources/sourcetest"
)

func newLiveOpenCodeV1() liveAgent {
	return liveAgent{
		name:   "opencode1",
		npm:    npmPackage{spec: "opencode-linux-{arch}@{release}", program: "bin/opencode"},
		oldest: "1.17.11",
		pinned: "1.19.5",
		calls:  map[string]*toolCall{"awaiting": {"question", newQuestionInput(nil)}},
		start:  startOpenCodeV1,
		prompt: promptOpenCodeV1,
	}
}

func startOpenCodeV1(s *liveFixture) error {
	provider := newProviderConfig(s, "options").With(st.Fields{"npm": "@ai-sdk/openai-compatible"})
	s.Write(".config/opencode/opencode.json", st.Fields{
		"model": "scripted/m", "enabled_providers": []string{"scripted"}, "provider": st.Fields{"scripted": provider},
	}.String())
	// These files make OpenCode treat its plugin library as installed, so it does not run npm.
	s.MakeDirectory(".config/opencode/node_modules")
	s.Write(".config/opencode/package-lock.json", `{"packages": {"": {"dependencies": {"@opencode-ai/plugin": "*"}}}}`)
	launchOpenCode(s, "serve", "--port", strconv.Itoa(s.choosePort()))
	// A request sent during startup may never be answered.
	return s.waitUntil("the server", func() bool { return strings.Contains(s.captureScreen("server"), "listening on") })
}

func promptOpenCodeV1(s *liveFixture, state string) error {
	queryString := "?directory=" + url.QueryEscape(s.MakeDirectory(state))
	session, err := s.requestOpenCode(http.MethodPost, "/session"+queryString, st.Fields{"title": state}.String())
	if err != nil {
		return err
	}
	prompt := st.Fields{"parts": []st.Fields{st.TextPart(formatPrompt(state))}}
	_, err = s.requestOpenCode(http.MethodPost, "/session/"+session.Get("id").Str+"/prompt_async"+queryString, prompt.String())
	return err
}

func newLiveOpenCodeV2() liveAgent {
	return liveAgent{
		name:   "opencode2",
		npm:    npmPackage{spec: "@opencode/cli-linux-{arch}@{release}", program: "bin/opencode"},
		oldest: "2.1.2",
		pinned: "2.2.5",
		calls: map[string]*toolCall{
			"awaiting": {"question", newQuestionInput(nil)},
			"shell":    {"shell", st.Fields{"command": longCommand, "background": true}},
		},
		start:      startOpenCodeV2,
		prompt:     promptOpenCodeV2,
		extraCheck: stopOpenCodeV2,
	}
}

func startOpenCodeV2(s *liveFixture) error {
	provider := newProviderConfig(s, "settings").With(st.Fields{"package": "@opencode/ai/providers/openai-compatible"})
	s.Write(".config/opencode/opencode.json", st.Fields{
		"model": "scripted/m", "update": "disable", "providers": st.Fields{"scripted": provider},
	}.String())
	s.Write(".config/opencode/service.json", st.Fields{"port": s.choosePort()}.String())
	launchOpenCode(s, "serve", "--service")
	return s.waitUntil("the service", func() bool {
		if _, err := os.Stat(s.Path(st.RegistrationPath)); err != nil {
			return false
		}
		_, err := s.requestOpenCode(http.MethodGet, "/api/session/active", "")
		return err == nil
	})
}

func promptOpenCodeV2(s *liveFixture, state string) error {
	requestBody := st.Fields{"title": state, "location": st.Fields{"directory": s.MakeDirectory(state)}}
	session, err := s.requestOpenCode(http.MethodPost, "/api/session", requestBody.String())
	if err != nil {
		return err
	}
	prompt := st.Fields{"text": formatPrompt(state)}
	_, err = s.requestOpenCode(http.MethodPost, "/api/session/"+session.Get("data.id").Str+"/prompt", prompt.String())
	return err
}

// stopOpenCodeV2 checks that the state is read from the database after the service stops.
func stopOpenCodeV2(s *liveFixture) {
	s.AssertNoError(syscall.Kill(s.pids["server"], syscall.SIGTERM))
	s.waitForField("working", "reason", "stopped")
	s.waitUntilEqual(func() string { return s.queryList("problems") }, "[]")
}

// newProviderConfig returns the fields common to V1 and V2, which store baseURL under different keys.
func newProviderConfig(s *liveFixture, addressKey string) st.Fields {
	return st.Fields{
		addressKey: st.Fields{"baseURL": s.model.url + "/v1", "apiKey": st.Secret},
		"models":   st.Fields{"m": st.Fields{"limit": st.Fields{"context": 200_000, "output": 8000}}},
	}
}

func launchOpenCode(s *liveFixture, args ...string) {
	offline := []string{"OPENCODE_DISABLE_MODELS_FETCH=1", "OPENCODE_DISABLE_AUTOUPDATE=1", "OPENCODE_DISABLE_LSP_DOWNLOAD=1"}
	s.launchAgent("server", offline, args...)
}

// choosePort selects a free port for the agent's server, because a real server may be using the default one.
func (s *liveFixture) choosePort() int {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	s.AssertNoError(err)
	defer listener.Close()
	s.address = listener.Addr().String()
	return int(netip.MustParseAddrPort(s.address).Port())
}

// requestOpenCode sends a request to the fixture's server. V1 has no registration file and needs no password.
func (s *liveFixture) requestOpenCode(method, path, body string) (gjson.Result, error) {
	ctx, cancel := context.WithTimeout(s.interrupted, s.timeout)
	defer cancel()
	request, err := http.NewRequestWithContext(ctx, method, "http://"+s.address+path, strings.NewReader(body))
	s.AssertNoError(err)
	registration, _ := os.ReadFile(s.Path(st.RegistrationPath))
	request.SetBasicAuth("opencode", gjson.GetBytes(registration, "password").Str)
	request.Header.Set("Content-Type", "application/json")
	request.Close = true
	reply, err := http.DefaultClient.Do(request)
	if err != nil {
		return gjson.Result{}, err
	}
	defer reply.Body.Close()
	data, err := io.ReadAll(reply.Body)
	if reply.StatusCode >= http.StatusMultipleChoices {
		return gjson.Result{}, fmt.Errorf("%s: %s: %s", path, reply.Status, data)
	}
	return gjson.ParseBytes(data), err
}
