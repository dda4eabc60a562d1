package config

import (
	"cmp"
	"errors"
	"slices"
	"strings"

	"github.com/tidwall/gjson"

	"agentsview/report/harness"
	"agentsview/report/redact"
	"agentsview/sources/opencode/internal/service"
)

// A catalogRoute is a service route whose items replace those read from disk.
type catalogRoute struct {
	path     string
	sections []harness.SectionKey
	apply    func(items []gjson.Result)
}

func (l *loader) listRequestedRoutes() []catalogRoute {
	routes := []catalogRoute{
		{"/api/skill", []harness.SectionKey{harness.Skills}, l.applySkills},
		{"/api/agent", []harness.SectionKey{harness.Subagents, harness.Agents}, l.applyAgents},
		{"/api/command", []harness.SectionKey{harness.Commands}, l.newNameApplier(harness.Commands)},
		{"/api/reference", []harness.SectionKey{harness.References}, l.newNameApplier(harness.References)},
		{"/api/mcp", []harness.SectionKey{harness.MCP, harness.Integrations}, l.applyServers},
		{"/api/plugin", []harness.SectionKey{harness.Hooks}, l.applyPlugins},
	}
	return slices.DeleteFunc(routes, func(route catalogRoute) bool { return !l.IsRequested(route.sections...) })
}

// requestCatalogs sends the requests for routes, unless the service would have to load l.Directory.
func (l *loader) requestCatalogs(client *service.Client, routes []catalogRoute) (wasSent bool, err error) {
	directory, err := l.findLoadedDirectory(client)
	if directory == "" {
		return false, err
	}
	targets := make([]string, len(routes))
	for i, route := range routes {
		targets[i] = service.BuildDirectoryTarget(route.path, directory)
	}
	err = client.Send(targets...)
	return err == nil, err
}

// findLoadedDirectory returns the path under which the service has loaded l.Directory, or "".
func (l *loader) findLoadedDirectory(client *service.Client) (string, error) {
	err := client.Send(service.LoadedRoute)
	if err != nil {
		return "", err
	}
	loaded, err := client.ReceiveLoadedDirectories()
	for _, directory := range loaded {
		if redact.NewPath(directory).Equal(redact.NewPath(l.Directory)) {
			return directory, nil
		}
	}
	return "", err
}

// failRoutes marks the sections of routes as partial, and retains their items from disk.
func (l *loader) failRoutes(client *service.Client, routes []catalogRoute, err error) {
	for _, route := range routes {
		l.Fail(client.Path, err, route.sections...)
	}
}

func (l *loader) receiveCatalogs(client *service.Client, routes []catalogRoute) {
	for i, route := range routes {
		items, _, err := client.ReceiveRawList()
		switch {
		case errors.Is(err, service.ErrNotFound): // this release has no such route, so the items from disk remain
		case err != nil:
			l.failRoutes(client, routes[i:], err)
			return
		case len(items) == 0: // the lists are empty for about a second after a directory is loaded
		default:
			route.apply(items)
		}
	}
}

// resetSection discards the items and the failures from disk.
func (l *loader) resetSection(key harness.SectionKey) *harness.Section {
	section := l.Section(key)
	*section = harness.Section{}
	return section
}

func (l *loader) newNameApplier(key harness.SectionKey) func([]gjson.Result) {
	return func(items []gjson.Result) {
		section := l.resetSection(key)
		for _, item := range items {
			section.Item(item.Get("name").Str)
		}
	}
}

func (l *loader) applySkills(items []gjson.Result) {
	skills := l.resetSection(harness.Skills)
	for _, item := range items {
		path := item.Get("path").Str
		origin := l.ClassifyOrigin(path)
		if strings.HasPrefix(path, "/builtin/") {
			origin = harness.BuiltIn
		}
		skills.Item(item.Get("id").Str).Origin = origin
	}
}

// applyAgents retains the origins from disk, because the service reports none.
func (l *loader) applyAgents(items []gjson.Result) {
	definitions := make([]*agentDefinition, len(items))
	for i, item := range items {
		id := item.Get("id").Str
		definitions[i] = &agentDefinition{
			name:   id,
			mode:   item.Get("mode").Str,
			hidden: item.Get("hidden").Bool(),
			origin: l.ensureAgent(id).origin,
		}
	}
	l.agents = definitions
	l.resetSection(harness.Subagents)
	l.resetSection(harness.Agents)
}

func (l *loader) applyServers(items []gjson.Result) {
	servers := l.resetSection(harness.MCP)
	for _, item := range items {
		servers.Item(item.Get("name").Str).Detail = redact.NewName(item.Get("status.status").Str)
	}
}

// applyPlugins leaves the section partial, because the service also lists plugins without their hooks.
func (l *loader) applyPlugins(items []gjson.Result) {
	hooks := l.Section(harness.Hooks)
	hooks.Clear()
	for _, item := range items {
		source := item.Get("source")
		if source.Get("type").Str == "builtin" {
			continue
		}
		spec := cmp.Or(item.Get("id").Str, source.Get("path").Str, source.Get("target").Str)
		addPluginItem(hooks, spec).Detail = redact.NewName(item.Get("state.status").Str)
	}
}
