package inspect

import (
	"context"
	"path/filepath"
	"slices"
	"strings"

	"agentsview/report/harness"
	"agentsview/report/redact"
	"agentsview/sources/internal/catalog"
	"agentsview/sources/internal/disk"
)

// ListProjectDirectories returns in.Directory and its ancestors up to the checkout root.
// It excludes the home directory, whose configuration has user scope.
func (in *Inspection) ListProjectDirectories() []string {
	directories := disk.ListAncestors(in.Directory, in.Workspace())
	return slices.DeleteFunc(directories, func(directory string) bool { return directory == in.Machine.Home })
}

// ReadRoot adds the entries under root to root.Sections.
func (in *Inspection) ReadRoot(ctx context.Context, root catalog.Root) {
	sections := slices.Concat(root.Sections, root.Affects)
	for _, directory := range in.resolveRootDirectories(root) {
		for _, entry := range in.Walk(ctx, directory, root.Rule, sections...) {
			in.addEntry(root, entry)
		}
	}
}

func (in *Inspection) resolveRootDirectories(root catalog.Root) []string {
	switch root.Base {
	case catalog.Fixed:
		return []string{root.Directory}
	case catalog.AgentHome:
		return []string{disk.JoinPath(in.Home(), root.Directory)}
	case catalog.UserHome:
		return []string{disk.JoinPath(in.Machine.Home, root.Directory)}
	}
	directories := in.ListProjectDirectories()
	for i, project := range directories {
		directories[i] = disk.JoinPath(project, root.Directory)
	}
	return directories
}

func (in *Inspection) addEntry(root catalog.Root, entry catalog.Entry) {
	name := root.Name(entry)
	disabled := slices.Contains(in.Disabled, entry.Path) || slices.Contains(in.Disabled, filepath.Dir(entry.Path))
	if name == "" || disabled || resolvesOutside(root.Within, entry.Path) {
		return
	}
	listedBefore := root.Prefix != "" && strings.HasPrefix(in.LookupName(entry.Path), root.Prefix)
	if listedBefore && filepath.Base(entry.Path) == catalog.SkillFile {
		return // a plugin can reference one skill through two roots that name it differently
	}
	name = root.Prefix + name
	if in.namesByPath == nil {
		in.namesByPath = map[string]string{}
	}
	in.namesByPath[entry.Path] = name
	for _, key := range root.Sections {
		item := in.Section(key).Item(name)
		isShadowed := root.Shadowable && item.Origin != 0
		if !isShadowed {
			item.Origin |= root.Origin
			item.DescriptionBytes = measureDescription(root, entry)
		}
	}
}

// measureDescription returns the size of the description of entry, or 0 if the prompt does not contain it.
func measureDescription(root catalog.Root, entry catalog.Entry) int {
	isOnlyCommand := slices.Equal(root.Sections, []harness.SectionKey{harness.Commands}) && !slices.Contains(root.Affects, harness.Skills)
	if isOnlyCommand || entry.FrontMatter["disable-model-invocation"] == "true" {
		return 0
	}
	return len(entry.FrontMatter["description"])
}

// resolvesOutside reports whether file is outside directory after resolving symlinks. It is false if directory is empty.
func resolvesOutside(directory, file string) bool {
	if directory == "" {
		return false
	}
	realDirectory, directoryErr := filepath.EvalSymlinks(directory)
	realFile, fileErr := filepath.EvalSymlinks(file)
	if directoryErr != nil || fileErr != nil {
		return true
	}
	return !redact.NewPath(realFile).IsUnder(redact.NewPath(realDirectory))
}

// LookupName returns the item name of the catalog file at path, or "" if it is not listed.
func (in *Inspection) LookupName(path string) string { return in.namesByPath[path] }

// Walk returns the entries under directory, or nil if none of sections is requested.
// A read error marks sections as partial.
func (in *Inspection) Walk(ctx context.Context, directory string, rule catalog.Rule, sections ...harness.SectionKey) []catalog.Entry {
	if directory == "" || !in.IsRequested(sections...) {
		return nil
	}
	entries, failures := catalog.Walk(ctx, directory, rule)
	for _, failure := range failures {
		in.Fail(failure.Path, failure.Err, sections...)
	}
	return entries
}

// AddReference adds an instruction file to the References section, and reports whether it did.
func (in *Inspection) AddReference(path string, origin harness.Origin) bool {
	if !in.Requested[harness.References] {
		return false
	}
	err := disk.CheckExists(path)
	if err != nil {
		in.FailUnlessMissing(path, err, harness.References)
		return false
	}
	in.Section(harness.References).File(path).Origin = origin
	return true
}

// ClassifyOrigin infers the origin of file from its path. It returns 0 if that is unknown.
func (in *Inspection) ClassifyOrigin(file string) harness.Origin {
	path := redact.NewPath(file)
	workspace := redact.NewPath(in.Workspace())
	home := redact.NewPath(in.Machine.Home)
	if path.IsUnder(workspace) && !home.IsUnder(workspace) {
		return harness.FromProject
	}
	fromHome, err := filepath.Rel(in.Machine.Home, file)
	inDotDirectory := err == nil && path.IsUnder(home) && strings.HasPrefix(fromHome, ".")
	inConfigHome := path.IsUnder(redact.NewPath(in.Machine.Getenv("XDG_CONFIG_HOME")))
	if inDotDirectory || inConfigHome {
		return harness.FromUser
	}
	return 0
}
