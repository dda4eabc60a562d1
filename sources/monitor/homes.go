package monitor

import (
	"path/filepath"
	"slices"
	"strings"
	"sync"

	"agentsview/report"
	"agentsview/report/redact"
	"agentsview/sources"
	"agentsview/sources/internal/disk"
)

// A homeFinder finds the homes of all agents for one snapshot.
type homeFinder struct {
	machine *sources.Machine
	// listUserHome lists the user's home directory once for all agents.
	listUserHome func() ([]string, error)
}

func newHomeFinder(m *sources.Machine) *homeFinder {
	return &homeFinder{m, sync.OnceValues(func() ([]string, error) { return disk.ListNames(m.Home) })}
}

// agentHomes lists the homes of one agent, the active home first.
type agentHomes struct {
	readable     []string
	inaccessible []string // they exist but cannot be accessed
}

// findHomes checks each candidate home, and records in result those that are missing or inaccessible.
func (f *homeFinder) findHomes(rule sources.Homes, extraHomes []string, result *sources.Result) agentHomes {
	var homes agentHomes
	for _, home := range f.listCandidates(rule, extraHomes, result) {
		err := disk.CheckExists(home)
		switch {
		case err == nil:
			homes.readable = append(homes.readable, home)
		case disk.IsNotExist(err):
			result.AddNote(home, report.NotFound)
		default:
			homes.inaccessible = append(homes.inaccessible, home)
			result.Fail(home, err)
		}
	}
	return homes
}

// isAbsent reports whether every path of the agent is known not to exist.
func (f *homeFinder) isAbsent(rule sources.Homes, extraHomes []string) bool {
	var probeResult sources.Result
	mayHaveAHome := slices.ContainsFunc(f.listCandidates(rule, extraHomes, &probeResult), mayExist)
	return !mayHaveAHome && probeResult.Problems == nil && !f.hasExtraPath(rule)
}

func (f *homeFinder) listCandidates(rule sources.Homes, extraHomes []string, result *sources.Result) []string {
	m := f.machine
	configuredHome := disk.JoinPath(m.ExpandTilde(m.Getenv(rule.Variable)), rule.VariableSubpath)
	candidates := append([]string{configuredHome, m.JoinHome(rule.Default)}, f.listSiblings(rule, result)...)
	for _, home := range extraHomes {
		candidates = append(candidates, m.ExpandTilde(home))
	}
	return removeAliases(disk.DeduplicatePaths(candidates...))
}

// removeAliases keeps the first of several paths that lead to one directory through symbolic links.
func removeAliases(homes []string) []string {
	var distinct []string
	for _, home := range homes {
		isAlias := slices.ContainsFunc(distinct, func(other string) bool { return disk.IsSameFile(home, other) })
		if !isAlias {
			distinct = append(distinct, home)
		}
	}
	return distinct
}

// listSiblings returns the directories such as ~/.claude-work that may contain a marker name.
func (f *homeFinder) listSiblings(rule sources.Homes, result *sources.Result) []string {
	if len(rule.MarkerNames) == 0 || f.machine.Home == "" {
		return nil
	}
	names, err := f.listUserHome()
	if err != nil && !disk.IsNotExist(err) {
		result.Fail(f.machine.Home, err)
	}
	var siblings []string
	for _, name := range names {
		if !strings.HasPrefix(name, rule.Default+"-") {
			continue
		}
		directory := f.machine.JoinHome(name)
		mayContain := func(marker string) bool { return mayExist(filepath.Join(directory, marker)) }
		if slices.ContainsFunc(rule.MarkerNames, mayContain) {
			siblings = append(siblings, directory)
		}
	}
	return siblings
}

func (f *homeFinder) hasExtraPath(rule sources.Homes) bool {
	return rule.ExtraPaths != nil && slices.ContainsFunc(rule.ExtraPaths(f.machine), mayExist)
}

func mayExist(path string) bool { return !disk.IsNotExist(disk.CheckExists(path)) }

// findContaining returns the innermost home that contains file, or an empty path.
func (h agentHomes) findContaining(file redact.Path) redact.Path {
	var innermost redact.Path
	for _, directory := range slices.Concat(h.readable, h.inaccessible) {
		home := redact.NewPath(directory)
		isDeeper := innermost.IsEmpty() || home.IsUnder(innermost)
		if file.IsUnder(home) && isDeeper {
			innermost = home
		}
	}
	return innermost
}

// getHomeVariable returns the variable assignment that makes the agent use home.
func getHomeVariable(rule sources.Homes, home string, m *sources.Machine) report.HomeVariable {
	if rule.Variable == "" {
		return report.HomeVariable{}
	}
	if home == m.JoinHome(rule.Default) {
		configuredHome := disk.JoinPath(m.ExpandTilde(m.Getenv(rule.Variable)), rule.VariableSubpath)
		if configuredHome == "" || configuredHome == home {
			return report.HomeVariable{}
		}
		return report.HomeVariable{Name: rule.Variable}
	}
	if rule.VariableSubpath == "" {
		return report.HomeVariable{Name: rule.Variable, Value: redact.NewPath(home)}
	}
	parent, hasSubpath := strings.CutSuffix(home, string(filepath.Separator)+filepath.FromSlash(rule.VariableSubpath))
	if !hasSubpath {
		return report.HomeVariable{}
	}
	return report.HomeVariable{Name: rule.Variable, Value: redact.NewPath(parent)}
}
