package sourcetest

import (
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"runtime"
	"slices"
	"strings"
	"sync"
	"time"
)

// A Service is a mock of the OpenCode 2.2.5 service that handles one request at a time. While a client is
// running, modify its fields only through Update.
type Service struct {
	sync.Mutex
	Loaded  []string
	Active  []string
	Lists   map[string][]Fields // by URL path, concatenated with the directory parameter if there is one
	Latency time.Duration       // the processing time of each request
	// Override replaces the default handler for each request for which it returns true.
	Override func(w http.ResponseWriter, r *http.Request) bool

	Requests     []string // in the key format of Lists
	Server       *httptest.Server
	Process      *Process
	Registration Fields

	home *Home
}

// RegistrationPath is the path of the service's registration file, relative to the home.
const RegistrationPath = ".local/state/opencode/service.json"

// StartOpenCodeService starts and registers a service that has these directories loaded.
func (h *Home) StartOpenCodeService(directories ...string) *Service {
	h.t.Helper()
	s := &Service{Lists: map[string][]Fields{}, Process: h.Spawn(SpawnOptions{}), home: h}
	for _, directory := range directories {
		s.Loaded = append(s.Loaded, h.MakeDirectory(directory))
	}
	s.Server = httptest.NewServer(s)
	h.t.Cleanup(func() {
		s.Server.CloseClientConnections()
		s.Server.Close()
	})
	s.Registration = Fields{"id": "7c1e04b2", "version": "2.2.5", "url": s.Server.URL, "pid": s.Process.PID, "password": Secret}
	h.Write(RegistrationPath, s.Registration.String())
	return s
}

// Register rewrites the registration file with the PID of s.Process, and sets its modification time.
func (s *Service) Register(modTime time.Time) {
	path := s.home.Write(RegistrationPath, s.Registration.With(Fields{"pid": s.Process.PID}).String())
	s.home.AssertNoError(os.Chtimes(path, modTime, modTime))
}

// Unregister removes the registration, as a clean stop does.
func (s *Service) Unregister() { s.home.AssertNoError(os.Remove(s.home.Path(RegistrationPath))) }

// HangRequest is a Service.Override handler that never responds.
func HangRequest(w http.ResponseWriter, _ *http.Request) bool {
	conn, _, err := http.NewResponseController(w).Hijack()
	if err == nil {
		go func() {
			_, _ = io.Copy(io.Discard, conn)
			_ = conn.Close()
		}()
	}
	return true
}

// Update calls set with the mutex held.
func (s *Service) Update(set func(*Service)) {
	s.Lock()
	defer s.Unlock()
	set(s)
}

// Stall makes all later requests hang.
func (s *Service) Stall() { s.Update(func(s *Service) { s.Override = HangRequest }) }

// RunTurns marks sessions as active.
func (s *Service) RunTurns(sessions ...string) {
	s.Update(func(s *Service) { s.Active = append(s.Active, sessions...) })
}

// AddQuestion adds a pending question to session.
func (s *Service) AddQuestion(directory, session, question string) {
	s.addListItem("/api/form", directory, Fields{"id": "frm_1", "sessionID": session, "title": "Questions", "fields": []Fields{{"title": "Header", "description": question}}})
}

// AddPermissionRequest adds a pending request of session to run command.
func (s *Service) AddPermissionRequest(directory, session, command string) {
	s.addListItem("/api/permission/request", directory, Fields{"id": "per_1", "sessionID": session, "action": "shell", "resources": []string{command}})
}

// RunShell adds a running shell to session.
func (s *Service) RunShell(directory, session, command string) {
	s.addListItem("/api/shell", directory, Fields{"id": "sh_1", "status": "running", "command": command, "metadata": Fields{"sessionID": session}})
}

func (s *Service) addListItem(path, directory string, item Fields) {
	s.Update(func(s *Service) { s.Lists[path+directory] = append(s.Lists[path+directory], item) })
}

// UnexpectedRequests returns the requests that would have made the real service load a directory, or change something.
func (s *Service) UnexpectedRequests() []string {
	s.Lock()
	defer s.Unlock()
	return slices.DeleteFunc(slices.Clone(s.Requests), func(request string) bool {
		needsNoDirectory := request == "/api/debug/location" || strings.HasPrefix(request, "/api/session")
		isNamed := func(directory string) bool { return strings.HasSuffix(request, directory) }
		readsLoadedDirectory := strings.HasPrefix(request, "/api/") && slices.ContainsFunc(s.Loaded, isNamed)
		return needsNoDirectory || readsLoadedDirectory
	})
}

func (s *Service) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	s.Lock()
	defer s.Unlock()
	key := r.URL.Path + r.URL.Query().Get("location[directory]")
	s.Requests = append(s.Requests, strings.TrimPrefix(r.Method, http.MethodGet)+key)
	for startTime := time.Now(); time.Since(startTime) < s.Latency; {
		runtime.Gosched() // a sleep this short would overshoot
	}
	if s.Override != nil && s.Override(w, r) {
		return
	}
	user, password, _ := r.BasicAuth()
	if user != "opencode" || password != Secret {
		w.WriteHeader(http.StatusUnauthorized)
		return
	}
	body := Fields{"data": append([]Fields{}, s.Lists[key]...)}.String()
	switch r.URL.Path {
	case "/api/info":
		body = s.Registration.With(Fields{"password": nil, "urls": []string{s.Server.URL}, "paths": Fields{"tmp": "/tmp"}}).String()
	case "/api/debug/location":
		var locations []string
		for _, directory := range s.Loaded {
			locations = append(locations, Fields{"directory": directory}.String())
		}
		body = "[" + strings.Join(locations, ",") + "]"
	case "/api/session/active":
		active := Fields{}
		for _, id := range s.Active {
			active[id] = Fields{"type": "running"}
		}
		body = Fields{"data": active}.String()
	}
	w.Header().Set("Content-Type", "application/json")
	_, _ = io.WriteString(w, body)
}
