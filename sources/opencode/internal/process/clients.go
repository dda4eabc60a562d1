package process

import (
	"cmp"
	"os/exec"
	"path/filepath"
	"slices"

	"agentsview/report"
	"agentsview/sources/internal/disk"
	"agentsview/sources/internal/jsondoc"
	"agentsview/sources/opencode/internal/store"
	"agentsview/sources/opencode/internal/variant"
)

// FindV2Command returns the command name that runs V2.
func (f *Finder) FindV2Command() string {
	defaultPath := f.resolveCommand(variant.OpenCodeName)
	aliasPath := f.resolveCommand(variant.V2Alias)
	if aliasPath != "" && aliasPath == defaultPath {
		return variant.OpenCodeName
	}
	for _, pid := range f.ServicePIDs {
		// After an error the values are empty and match neither case.
		executable, _ := f.Machine.Processes.Executable(pid)
		service, _ := f.Machine.Processes.Lookup(pid)
		switch {
		case defaultPath != "" && executable == defaultPath:
			return variant.OpenCodeName
		case service.HasName(variant.V2Alias):
			return variant.V2Alias
		}
	}
	if aliasPath != "" {
		return variant.V2Alias
	}
	return variant.OpenCodeName
}

// resolveCommand searches PATH and resolves symlinks. It returns "" if name is not found.
func (f *Finder) resolveCommand(name string) string {
	for _, directory := range filepath.SplitList(f.Machine.Getenv("PATH")) {
		if !filepath.IsAbs(directory) {
			continue
		}
		path, err := exec.LookPath(filepath.Join(directory, name))
		if err == nil {
			target, _ := filepath.EvalSymlinks(path)
			return target
		}
	}
	return ""
}

// A tabsFile is tui/tabs.json: the tabs of the V2 terminal clients, by working directory. It persists after they exit.
type tabsFile struct {
	ByDirectory map[string]struct {
		Tabs []struct {
			SessionID string `json:"sessionID"`
		} `json:"tabs"`
	} `json:"cwd"`
}

// ClientsBySession maps a session ID to the running V2 clients that have a tab for it.
type ClientsBySession map[string][]report.Client

// FindTabClients may return some clients together with an error.
func (f *Finder) FindTabClients() (ClientsBySession, error) {
	pidsByDirectory, firstErr := f.groupV2ClientsByDirectory()
	if len(pidsByDirectory) == 0 {
		return nil, firstErr
	}
	clients := ClientsBySession{}
	for _, path := range f.Variant.ListTUIPaths(f.Machine, "tabs.json") {
		file, err := disk.RetryPartialWrite(path, func() (file tabsFile, err error) {
			err = jsondoc.DecodeFile(path, &file)
			return file, err
		})
		if !disk.IsNotExist(err) {
			firstErr = cmp.Or(firstErr, err)
		}
		for directory, pids := range pidsByDirectory {
			tabs := file.ByDirectory[directory].Tabs // shared by all clients in directory
			for _, tab := range tabs {
				for _, pid := range pids {
					clients[tab.SessionID] = append(clients[tab.SessionID], report.Client{PID: pid, HasTabs: len(tabs) > 1})
				}
			}
		}
	}
	return clients, firstErr
}

func (f *Finder) groupV2ClientsByDirectory() (map[string][]int, error) {
	table := f.Machine.Processes
	processes, scanErr := table.FilterByName(f.Variant.MatchProcess)
	pids := map[string][]int{}
	for _, p := range processes {
		if p.Terminal == 0 {
			continue
		}
		args, _ := table.Args(p.PID) // without arguments, isV2Client is false
		directory, err := table.Cwd(p.PID)
		if err == nil && f.isV2Client(Host{p, args}) {
			pids[directory] = append(pids[directory], p.PID)
		}
	}
	return pids, scanErr
}

// isV2Client excludes the V1 TUI, which opens the database itself and has no tabs.
func (f *Finder) isV2Client(host Host) bool {
	if host.Via() != report.ViaTerminal || host.hasAnyArg("attach") || !f.hasSameHome(host) {
		return false
	}
	return !slices.ContainsFunc(f.Databases, func(database store.Database) bool { return f.hasFileOpen(host.PID, database.Path) })
}
