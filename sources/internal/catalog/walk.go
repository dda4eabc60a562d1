package catalog

import (
	"context"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"agentsview/report"
	"agentsview/sources/internal/disk"
)

// Limits of one walk, which symlinks could make unbounded. Each skill directory has a separate entry count.
const (
	maxDepth   = 16
	maxEntries = 20_000
)

// A Failure is a path that could not be read, or a root whose walk was incomplete.
type Failure struct {
	Path string
	Err  error
}

// Walk returns the entries under root, in order. A missing root has no entries,
// and a root that is a file matching rule is the only entry.
func Walk(ctx context.Context, root string, rule Rule) ([]Entry, []Failure) {
	w := walker{rule: rule}
	info, found := w.stat(root)
	if !found {
		return nil, w.failures
	}
	if !info.IsDir() {
		w.visitFile(root, nil)
		return w.entries, w.failures
	}
	err := w.visitDirectory(ctx, directory{path: root, ancestors: []fs.FileInfo{info}})
	if err != nil {
		w.addFailure(root, err)
	}
	return w.entries, w.failures
}

type walker struct {
	rule        Rule
	insideSkill bool
	entryCount  int
	entries     []Entry
	failures    []Failure
}

type directory struct {
	path      string
	names     []string      // path components below the root; the length is the depth
	ancestors []fs.FileInfo // includes this directory
}

func (d directory) newChild(name string, info fs.FileInfo) directory {
	return directory{
		path:      filepath.Join(d.path, name),
		names:     append(slices.Clip(d.names), name),
		ancestors: append(slices.Clip(d.ancestors), info),
	}
}

// hasAncestor reports whether other is d or one of its ancestors, which indicates a symlink cycle.
func (d directory) hasAncestor(other fs.FileInfo) bool {
	return slices.ContainsFunc(d.ancestors, func(ancestor fs.FileInfo) bool { return os.SameFile(ancestor, other) })
}

// visitDirectory returns only the errors that end the walk.
func (w *walker) visitDirectory(ctx context.Context, dir directory) error {
	children, err := disk.ListEntries(dir.path)
	if err != nil && !isMissingTarget(err) {
		w.addFailure(dir.path, err)
	}
	hasSkillFile := slices.ContainsFunc(children, func(e fs.DirEntry) bool { return e.Name() == SkillFile })
	if errors.Is(err, report.TooLarge) {
		hasSkillFile = disk.Exists(filepath.Join(dir.path, SkillFile))
	}
	depth := len(dir.names)
	if !hasSkillFile || !w.rule.allowsSkillAt(depth) {
		return w.visitEntries(ctx, dir, children)
	}
	w.addSkill(dir)
	switch {
	case depth == 0 && !w.rule.AllowsRootSkill:
		return w.visitEntries(ctx, dir, children)
	case w.rule.IncludesNestedSkills:
		return w.visitInsideSkill(ctx, dir, children)
	}
	return nil
}

// visitInsideSkill uses a separate walker, so that reaching a limit in one skill does not hide the others.
func (w *walker) visitInsideSkill(ctx context.Context, dir directory, children []fs.DirEntry) error {
	if w.insideSkill {
		return w.visitEntries(ctx, dir, children)
	}
	inner := walker{rule: w.rule, insideSkill: true}
	err := inner.visitEntries(ctx, dir, children)
	w.entries = append(w.entries, inner.entries...)
	w.failures = append(w.failures, inner.failures...)
	if errors.Is(err, report.TooLarge) {
		w.addFailure(dir.path, err)
		return nil
	}
	return err
}

func (w *walker) visitEntries(ctx context.Context, dir directory, children []fs.DirEntry) error {
	depth := len(dir.names)
	w.entryCount += len(children)
	if w.entryCount > maxEntries || depth > maxDepth {
		return report.TooLarge
	}
	if depth >= max(w.rule.FileDepth, w.rule.SkillDepth) {
		return nil
	}
	for _, entry := range children {
		err := w.visitEntry(ctx, dir, entry)
		if err != nil {
			return err
		}
	}
	return nil
}

func (w *walker) visitEntry(ctx context.Context, dir directory, entry fs.DirEntry) error {
	if ctx.Err() != nil {
		return ctx.Err()
	}
	name := entry.Name()
	if w.rule.shouldSkip(name) {
		return nil
	}
	path := filepath.Join(dir.path, name)
	if entry.Type().IsRegular() {
		w.visitFile(path, dir.names)
		return nil
	}
	info, found := w.stat(path)
	if !found {
		return nil
	}
	if !info.IsDir() {
		w.visitFile(path, dir.names)
		return nil
	}
	depth := len(dir.names) + 1
	canContainEntries := depth < w.rule.FileDepth || depth <= w.rule.SkillDepth
	if !canContainEntries || dir.hasAncestor(info) {
		return nil
	}
	return w.visitDirectory(ctx, dir.newChild(name, info))
}

// visitFile adds path if it matches the rule. directories holds the components between the root and the file.
func (w *walker) visitFile(path string, directories []string) {
	extension := filepath.Ext(path)
	if len(directories) < w.rule.FileDepth && slices.Contains(w.rule.Extensions, extension) {
		w.addEntry(path, append(slices.Clip(directories), strings.TrimSuffix(filepath.Base(path), extension)))
	}
}

func (r Rule) allowsSkillAt(depth int) bool {
	if depth == 0 {
		return r.SkillDepth == UnlimitedDepth || r.AllowsRootSkill
	}
	return depth <= r.SkillDepth
}

func (r Rule) shouldSkip(name string) bool {
	switch name {
	case ".git", "node_modules":
		return true
	case SkillFile:
		return r.SkillDepth > 0 // represented by its directory
	}
	return strings.HasPrefix(name, ".") && !r.IncludesDotNames
}

func (w *walker) addSkill(dir directory) {
	names := dir.names
	if len(names) == 0 {
		names = []string{filepath.Base(dir.path)}
	}
	w.addEntry(filepath.Join(dir.path, SkillFile), names)
}

// addEntry also adds an entry with malformed front matter, because a Naming may use only its path.
func (w *walker) addEntry(path string, names []string) {
	entry := Entry{Path: path, Names: names}
	if filepath.Ext(path) == ".md" {
		frontMatter, style, err := readFrontMatter(path)
		if isMissingTarget(err) {
			return
		}
		if err != nil {
			w.addFailure(path, err)
		}
		entry.FrontMatter = frontMatter
		entry.Style = style
	}
	w.entries = append(w.entries, entry)
}

func (w *walker) stat(path string) (info fs.FileInfo, found bool) {
	info, err := os.Stat(path)
	if err != nil && !isMissingTarget(err) {
		w.addFailure(path, err)
	}
	return info, err == nil
}

func (w *walker) addFailure(path string, err error) {
	w.failures = append(w.failures, Failure{path, err})
}

// isMissingTarget includes dangling symlinks and symlink loops, which the agents skip.
func isMissingTarget(err error) bool { return disk.IsNotExist(err) || disk.IsSymlinkLoop(err) }
