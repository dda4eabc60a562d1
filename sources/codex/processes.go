package codex

import (
	"cmp"
	"slices"
	"strings"

	"agentsview/sources/internal/disk"
	"agentsview/sources/internal/proc"
)

// isCodexProcess also matches Nix wrappers, and executables whose names include the architecture or the version.
// It omits npm's Node launcher, which always has the native program as its child.
func isCodexProcess(_ *proc.Table, process proc.Process) bool {
	program := strings.TrimSuffix(strings.ToLower(process.Name), ".exe")
	variant, hasVariant := strings.CutPrefix(strings.TrimPrefix(program, "."), agentName+"-")
	if !hasVariant {
		return program == agentName
	}
	hasPrefix := func(prefix string) bool { return strings.HasPrefix(variant, prefix) }
	isVersion := strings.IndexAny(variant, "0123456789") == 0 && strings.Contains(variant, ".")
	return isVersion || slices.ContainsFunc([]string{"wrapped", "x86_64", "aarch64"}, hasPrefix)
}

// A client is a terminal process that hosts no thread. It displays a thread of a server, or a start-up dialog.
type client struct {
	proc.Process
	directory string // the working directory, or the value of --cd
}

// addAuxiliaryPIDs records the processes that imply no missing session: hosts, and the clients of a server.
func (r *reader) addAuxiliaryPIDs(threads []*thread) {
	hosts, _ := r.getHosts() // findLoadedThreads reports the error if it can hide a thread
	hasUnknownHost := slices.ContainsFunc(threads, func(t *thread) bool { return t.lockState != lockHeldByHost })
	var clients []client
	for _, p := range hosts {
		hostsThread := slices.ContainsFunc(threads, func(t *thread) bool { return t.host.PID == p.PID })
		mayHostThread := hasUnknownHost && p.hasUnreadableFiles
		if hostsThread || mayHostThread {
			r.result.AuxiliaryPIDs = append(r.result.AuxiliaryPIDs, p.PID)
			continue
		}
		args, _ := r.machine.Processes.Args(p.PID) // on error, the process is treated as a terminal client
		isSelfHosted := slices.ContainsFunc(args, func(arg string) bool { return arg == "exec" || arg == "--ephemeral" || arg == "--no-daemon" })
		switch {
		case slices.Contains(args, "app-server"), slices.Contains(args, "agents"), slices.Contains(args, "--remote"):
			r.result.AuxiliaryPIDs = append(r.result.AuxiliaryPIDs, p.PID)
		case p.Terminal != 0 && !isSelfHosted && isCodexProcess(r.machine.Processes, p.Process):
			directory, _ := r.machine.Processes.Cwd(p.PID)
			clients = append(clients, client{Process: p.Process, directory: disk.ResolvePath(directory, findDirectoryOption(args))})
		}
	}
	r.result.AuxiliaryPIDs = append(r.result.AuxiliaryPIDs, matchClients(clients, threads)...)
}

// findDirectoryOption returns the value of --cd, or "." if args has none.
func findDirectoryOption(args []string) string {
	for i, arg := range args {
		value, hasValue := strings.CutPrefix(arg, "--cd=")
		if hasValue {
			return value
		}
		isOption := arg == "--cd" || arg == "-C"
		if isOption && i+1 < len(args) {
			return args[i+1]
		}
	}
	return "."
}

// matchClients returns the PIDs of the clients that may display one of threads. No file links the two, so a thread
// accounts for the clients in its directory. If it has none, as before its first prompt, it accounts for one other client.
func matchClients(clients []client, threads []*thread) []int {
	hasClient := map[string]bool{} // by directory
	for _, c := range clients {
		hasClient[c.directory] = true
	}
	hasThread := map[string]bool{} // by directory
	unmatchedThreadCount := 0
	for _, t := range threads {
		isOnServer := t.host.Terminal == 0 && !t.header.isNonInteractive()
		switch {
		case !isOnServer, t.isSubagent():
		case t.header.Cwd != "" && hasClient[t.header.Cwd]:
			hasThread[t.header.Cwd] = true
		default:
			unmatchedThreadCount++
		}
	}
	// The newest clients are the most likely to be at a start-up dialog.
	slices.SortFunc(clients, func(a, b client) int { return cmp.Or(cmp.Compare(a.Ticks, b.Ticks), a.Started.Compare(b.Started)) })
	var pids []int
	for _, c := range clients {
		switch {
		case hasThread[c.directory]:
			pids = append(pids, c.PID)
		case unmatchedThreadCount > 0:
			unmatchedThreadCount--
			pids = append(pids, c.PID)
		}
	}
	return pids
}
