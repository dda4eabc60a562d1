// Package service finds the registered OpenCode V2 services and queries them over HTTP.
// It sends only GET requests, and only to loopback addresses.
package service

import (
	"errors"
	"net/netip"
	"net/url"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"time"

	"agentsview/report"
	"agentsview/sources"
	"agentsview/sources/internal/disk"
	"agentsview/sources/internal/jsondoc"
	"agentsview/sources/internal/proc"
	"agentsview/sources/opencode/internal/variant"
)

// A RegistrationFile is service.json. A service writes it on startup and removes it on a clean shutdown.
type RegistrationFile struct {
	URL      string `json:"url"`
	PID      int    `json:"pid"`
	Password string `json:"password"`
	Version  string `json:"version"`
}

// A Registration identifies a service at a loopback address.
type Registration struct {
	Path     string
	Modified time.Time
	PID      int
	Version  string
	address  netip.AddrPort
	password string
}

// Registrations is the result of FindRegistrations.
type Registrations struct {
	Live []Registration
	// Stale lists those whose PID is unused or reused in the current PID namespace.
	Stale []Registration
	// HasUnreadable is true if a service may be running that cannot be queried.
	HasUnreadable bool
}

// FindRegistrations reads the registrations of every release channel, and records failures in result.
func FindRegistrations(machine *sources.Machine, homes []string, result *sources.Result) Registrations {
	paths, isComplete := variant.ListChannelFiles(listStateDirectories(machine, homes), "service", ".json", result)
	found := Registrations{HasUnreadable: !isComplete}
	for _, path := range paths {
		registration, serviceURL, err := readRegistration(path)
		if disk.IsNotExist(err) {
			continue // the service stopped after the directory was listed
		}
		isStale := false
		if err == nil {
			isStale = registration.isStale(machine.Processes)
			registration.address, err = parseLoopbackAddress(serviceURL)
		}
		hasSameAddress := func(other Registration) bool { return other.address == registration.address }
		switch {
		case isStale && err != nil:
			result.AddNote(path, report.ProcessEnded)
		case err != nil:
			result.Fail(path, err)
			found.HasUnreadable = true
		case isStale:
			found.Stale = append(found.Stale, registration)
		case !slices.ContainsFunc(found.Live, hasSameAddress):
			found.Live = append(found.Live, registration)
		}
	}
	return found
}

// listStateDirectories adds PREFIX/state/opencode to the defaults for each home of the form PREFIX/share/opencode.
func listStateDirectories(machine *sources.Machine, homes []string) []string {
	directories := variant.OpenCode().ListStateDirectories(machine)
	for _, home := range homes {
		prefix, ok := strings.CutSuffix(filepath.ToSlash(home), "/share/"+variant.OpenCodeName)
		if ok {
			directories = append(directories, filepath.Join(prefix, "state", variant.OpenCodeName))
		}
	}
	return disk.DeduplicatePaths(directories...)
}

func readRegistration(path string) (Registration, *url.URL, error) {
	var file RegistrationFile
	err := jsondoc.DecodeFile(path, &file)
	if err != nil {
		return Registration{}, nil, err
	}
	serviceURL, err := url.Parse(file.URL)
	if err != nil || serviceURL.Host == "" || file.PID <= 0 {
		return Registration{}, nil, report.Malformed
	}
	return Registration{Path: path, Modified: disk.ModTime(path), PID: file.PID, Version: file.Version, password: file.Password}, serviceURL, nil
}

// isStale detects PID reuse, so that the password is not sent to another program that now listens on the port.
func (r Registration) isStale(processes *proc.Table) bool {
	process, err := processes.Lookup(r.PID)
	if err != nil {
		return errors.Is(err, proc.ErrExited)
	}
	return !process.HasName(variant.OpenCodeName) && !process.StartedBefore(r.Modified)
}

// parseLoopbackAddress never resolves a host name, so the password cannot leave the machine.
func parseLoopbackAddress(serviceURL *url.URL) (netip.AddrPort, error) {
	hostname := serviceURL.Hostname()
	switch hostname {
	case "localhost", "0.0.0.0": // a wildcard listener also accepts loopback connections
		hostname = "127.0.0.1"
	case "::":
		hostname = "::1"
	}
	ip, err := netip.ParseAddr(hostname)
	if err != nil || !ip.IsLoopback() {
		return netip.AddrPort{}, report.NotLocal
	}
	port, err := strconv.ParseUint(serviceURL.Port(), 10, 16)
	if err != nil || serviceURL.Scheme != "http" {
		return netip.AddrPort{}, report.Unsupported
	}
	return netip.AddrPortFrom(ip, uint16(port)), nil
}
