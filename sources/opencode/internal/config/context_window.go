package config

import (
	"cmp"
	"context"
	"path/filepath"
	"slices"
	"strings"

	"github.com/tidwall/gjson"

	"agentsview/report/usage"
	"agentsview/sources"
	"agentsview/sources/internal/disk"
	"agentsview/sources/internal/jsondoc"
	"agentsview/sources/internal/models"
	"agentsview/sources/opencode/internal/variant"
)

// A WindowFinder finds context windows in the config files and the model catalog. It reads each file once.
type WindowFinder struct {
	machine *sources.Machine
	variant *variant.Variant
	catalog models.Catalog
	configs map[string]gjson.Result // by path
	windows map[windowKey]int64
}

type windowKey struct{ directory, model string }

// NewWindowFinder returns a WindowFinder that has read no file yet.
func NewWindowFinder(ctx context.Context, machine *sources.Machine, v *variant.Variant) *WindowFinder {
	catalog := models.NewCatalog(machine)
	if v.SupportsV2 {
		catalog = catalog.WithDatabases(ctx, machine)
	}
	return &WindowFinder{
		machine: machine,
		variant: v,
		catalog: catalog,
		configs: map[string]gjson.Result{},
		windows: map[windowKey]int64{},
	}
}

// FindWindow returns the context window of model, which is "provider/model", for a session in directory. It returns 0 if it is unknown.
func (f *WindowFinder) FindWindow(directory, model string) int64 {
	provider, name, hasProvider := strings.Cut(model, "/")
	if !hasProvider {
		return 0
	}
	key := windowKey{directory, model}
	window, isCached := f.windows[key]
	if !isCached {
		window = f.readWindow(directory, usage.Model{Provider: provider, Name: name})
		f.windows[key] = window
	}
	return window
}

func (f *WindowFinder) readWindow(directory string, model usage.Model) int64 {
	inline, _ := jsondoc.ParseConfig([]byte(f.variant.Getenv(f.machine, "CONFIG_CONTENT"))) // the harness summary reports errors
	window := getConfiguredWindow(inline, model)
	for _, path := range f.listConfigFiles(directory) {
		if window == 0 {
			window = getConfiguredWindow(f.readConfig(path), model)
		}
	}
	if window > 0 {
		return window
	}
	return f.catalog.FindContextWindow(model)
}

// getConfiguredWindow accepts the key "provider" of V1 and "providers" of V2.
func getConfiguredWindow(config gjson.Result, model usage.Model) int64 {
	suffix := "." + gjson.Escape(model.Provider) + ".models." + gjson.Escape(model.Name) + ".limit.context"
	return cmp.Or(config.Get("providers"+suffix).Int(), config.Get("provider"+suffix).Int())
}

func (f *WindowFinder) readConfig(path string) gjson.Result {
	config, isCached := f.configs[path]
	if !isCached && path != "" {
		config, _ = sources.ReadConfig(path) // the harness summary reports errors
		f.configs[path] = config
	}
	return config
}

// listConfigFiles returns the paths that may configure a session in directory, highest precedence first.
func (f *WindowFinder) listConfigFiles(directory string) []string {
	ancestors := disk.ListAncestors(directory, "")
	directories := []string{f.variant.Getenv(f.machine, "CONFIG_DIR")}
	for _, ancestor := range ancestors {
		for _, dotDirectory := range f.variant.DotDirectories {
			directories = append(directories, filepath.Join(ancestor, dotDirectory))
		}
	}
	var paths []string
	for _, configDirectory := range slices.Concat(directories, ancestors) {
		paths = append(paths, f.listConfigFilesIn(configDirectory)...)
	}
	global := cmp.Or(f.machine.ListXDGDirectories("XDG_CONFIG_HOME", ".config", f.variant.Name)...)
	paths = append(paths, f.variant.Getenv(f.machine, "CONFIG"))
	paths = append(paths, f.listConfigFilesIn(global)...)
	return append(paths, disk.JoinPath(global, "config.json"))
}

func (f *WindowFinder) listConfigFilesIn(directory string) []string {
	var paths []string
	for _, name := range slices.Backward(f.variant.ConfigNames) {
		paths = append(paths, disk.JoinPath(directory, name+".jsonc"), disk.JoinPath(directory, name+".json"))
	}
	return paths
}
