package monitor

import (
	"cmp"
	"context"
	"os"
	"path/filepath"
	"slices"

	"agentsview/report"
	"agentsview/report/redact"
	"agentsview/sources"
	"agentsview/sources/deadline"
	"agentsview/sources/internal/disk"
	"agentsview/sources/internal/git"
)

// directoriesSource is the source name of a problem with a working directory.
const directoriesSource = "folders"

// directoryInfo is what the file system reports about the working directories and the scope.
type directoryInfo struct {
	isRemoved  map[redact.Path]bool
	realPaths  map[redact.Path]redact.Path // with symbolic links resolved
	checkouts  map[redact.Path]checkout
	scopeRoots []redact.Path // nil if the scope is unrestricted
}

// A checkout describes the Git checkout that contains a directory.
type checkout struct {
	repository redact.Path // the main checkout
	branch     redact.Text
}

// resolveDirectories sets repositories and branches, and removes the sessions that
// are outside the scope or whose directory no longer exists.
func (p *pipeline) resolveDirectories(ctx context.Context) {
	if p.reference != "" {
		p.retainFamilies(func(root *report.Observation) bool { return p.reference.MatchesSession(&root.Session) })
	}
	p.directories = p.readDirectories(ctx)
	p.retainFamilies(func(root *report.Observation) bool {
		isRemoved := p.directories.isRemoved[root.Directory] && p.requiresDirectory(root)
		return !isRemoved && (p.retainsOutOfScope || p.isInScope(root))
	})
	for _, family := range p.families {
		root := family.Root
		if hasLocalDirectory(root) {
			checkout := p.directories.checkouts[root.Directory]
			root.Repository = checkout.repository
			root.Branch = cmp.Or(root.Branch, checkout.branch)
		}
	}
}

// directoryQueries lists the directories for each map of directoryInfo.
type directoryQueries struct{ toCheck, toResolve, toDescribe []redact.Path }

func (p *pipeline) readDirectories(ctx context.Context) directoryInfo {
	scope := p.request.Scope
	var toCheck, toResolve, toDescribe []redact.Path
	for _, family := range p.families {
		root := family.Root
		if p.requiresDirectory(root) {
			toCheck = append(toCheck, root.Directory)
		}
		if scope.Directory != "" && root.Host.IsEmpty() {
			toResolve = append(toResolve, root.Directory)
		}
		if p.request.Fields.Has(sources.FieldActivity) && hasLocalDirectory(root) {
			toDescribe = append(toDescribe, root.Directory)
		}
	}
	if toCheck == nil && toDescribe == nil && scope.Directory == "" {
		return directoryInfo{}
	}
	return p.queryDirectories(ctx, directoryQueries{toCheck, toResolve, toDescribe})
}

// queryDirectories runs under its own deadline, because a working directory may be on an unresponsive mount.
func (p *pipeline) queryDirectories(ctx context.Context, queries directoryQueries) directoryInfo {
	scope := p.request.Scope
	ctx, cancel := deadline.WithReserve(ctx)
	defer cancel()
	read := func(context.Context) (directoryInfo, error) {
		userHome := redact.NewPath(p.machine.Home)
		scopeRoots, err := listScopeRoots(scope)
		return directoryInfo{
			isRemoved:  mapPaths(queries.toCheck, isRemoved),
			realPaths:  mapPaths(queries.toResolve, resolveSymlinks),
			checkouts:  mapPaths(queries.toDescribe, func(directory redact.Path) checkout { return readCheckout(directory, userHome) }),
			scopeRoots: scopeRoots,
		}, err
	}
	info, err := deadline.RunJob(ctx, p.shared.makeExclusive(directoriesSource, read))
	if err == nil {
		return info
	}
	p.addProblem(directoriesSource, err)
	if scope.Directory != "" {
		// A session in a worktree or behind a symbolic link may be wrongly excluded.
		p.snapshot.Gaps = append(p.snapshot.Gaps, report.Gap{})
		info.scopeRoots = append(info.scopeRoots, redact.NewPath(scope.Directory))
	}
	return info
}

func (p *pipeline) isInScope(root *report.Observation) bool {
	if p.request.Scope.Others && root.IsCaller {
		return false
	}
	scopeRoots := p.directories.scopeRoots
	if scopeRoots == nil {
		return true
	}
	matchesRecordedPath := slices.ContainsFunc(scopeRoots, root.Directory.IsUnder)
	matchesRealPath := slices.ContainsFunc(scopeRoots, p.directories.realPaths[root.Directory].IsUnder)
	return root.Host.IsEmpty() && (matchesRecordedPath || matchesRealPath)
}

// requiresDirectory reports whether a session is omitted once its directory is removed.
func (p *pipeline) requiresDirectory(session *report.Observation) bool {
	isFinished := !session.State.IsLive() && !session.Alive && !session.IsUnreadable()
	isRequested := session.IsRequested || p.request.Ended || p.request.All || p.search.ByID
	return isFinished && !isRequested && hasLocalDirectory(session)
}

func hasLocalDirectory(session *report.Observation) bool {
	return session.Host.IsEmpty() && !session.Directory.IsEmpty() && session.Source.String() != sources.DemoSource
}

// mapPaths calls compute once for each distinct path.
func mapPaths[T any](paths []redact.Path, compute func(redact.Path) T) map[redact.Path]T {
	values := map[redact.Path]T{}
	for _, path := range paths {
		_, isComputed := values[path]
		if !isComputed {
			values[path] = compute(path)
		}
	}
	return values
}

func isRemoved(directory redact.Path) bool {
	_, err := os.Stat(directory.OnDisk())
	return disk.IsNotExist(err)
}

// readCheckout resolves symbolic links, so that every spelling of directory yields the same repository.
func readCheckout(directory, userHome redact.Path) checkout {
	repository := git.FindRepository(resolveSymlinks(directory).OnDisk())
	result := checkout{branch: redact.NewText(repository.ReadBranch())}
	mainCheckout := resolveSymlinks(redact.NewPath(repository.FindMainCheckout()))
	// A dotfiles repository in $HOME must not turn all its subdirectories into one project.
	if !mainCheckout.IsEmpty() && !mainCheckout.Equal(resolveSymlinks(userHome)) {
		result.repository = mainCheckout
	}
	return result
}

// listScopeRoots returns the directories of scope, each as spelled and with symbolic links resolved.
func listScopeRoots(scope Scope) ([]redact.Path, error) {
	if scope.Directory == "" {
		return nil, nil
	}
	roots := []string{scope.Directory}
	var err error
	if scope.Project {
		repository := git.FindRepository(scope.Directory)
		if repository.Root != "" {
			roots, err = repository.ListWorktrees()
		}
	}
	var paths []redact.Path
	for _, root := range roots {
		path := redact.NewPath(root)
		paths = append(paths, path, resolveSymlinks(path))
	}
	return paths, err
}

// resolveSymlinks returns directory unchanged if it cannot be resolved.
// Agents differ in whether they resolve links before they record a directory.
func resolveSymlinks(directory redact.Path) redact.Path {
	if !filepath.IsAbs(directory.OnDisk()) {
		return directory
	}
	target, err := filepath.EvalSymlinks(directory.OnDisk())
	if err != nil {
		return directory
	}
	return redact.NewPath(target)
}
