// Package opencode reads OpenCode V1, OpenCode V2 and Kilo, a fork of V1. It was
// verified against OpenCode 1.19.5 and 2.2.5, which share one database, and Kilo 7.7.9.
//
// This package joins the sessions in the databases (internal/store) with the live state in the
// V2 services (internal/service) and the process table (internal/process). The state machines
// are internal/v1 and internal/v2. The harness summary is internal/config and internal/usage.
//
// The requests and shells of an unregistered V2 server cannot be queried. V1 does not record
// permission requests, so they are inferred. The context window is in the config or the model catalog.
package opencode

import (
	"context"
	"sync"

	"agentsview/report/harness"
	"agentsview/sources"
	"agentsview/sources/deadline"
	"agentsview/sources/inspect"
	"agentsview/sources/internal/catalog"
	"agentsview/sources/internal/proc"
	"agentsview/sources/internal/sqlite"
	"agentsview/sources/opencode/internal/config"
	"agentsview/sources/opencode/internal/process"
	"agentsview/sources/opencode/internal/service"
	"agentsview/sources/opencode/internal/store"
	"agentsview/sources/opencode/internal/usage"
	"agentsview/sources/opencode/internal/variant"
)

type agent struct{ variant *variant.Variant }

var _ inspect.Inspector = agent{}

// Agent returns OpenCode, in both versions and every release channel.
func Agent() sources.Agent { return agent{variant.OpenCode()} }

// Kilo returns the Kilo CLI. Its terminal title does not identify
// a session, so a pane is known only for the session of a process's latest turn.
func Kilo() sources.Agent { return agent{variant.Kilo()} }

func (a agent) Info() sources.AgentInfo {
	v := a.variant
	commands := []sources.OpenCommand{newOpenCommand(v.Name)}
	if v.SupportsV2 {
		commands = append(commands, newOpenCommand(variant.V2Alias))
	}
	return sources.AgentInfo{
		Name:  v.Name,
		Label: v.Label,
		Homes: sources.Homes{
			Default:         ".local/share/" + v.Name,
			Variable:        "XDG_DATA_HOME",
			VariableSubpath: v.Name,
			ExtraPaths:      v.ListExtraPaths,
		},
		WatchedPaths:    []string{".", v.Name + ".db", v.Name + ".db-wal", "log/opencode.log"},
		MatchProcess:    func(_ *proc.Table, p proc.Process) bool { return v.MatchProcess(p) },
		UtilityCommands: v.UtilityCommands,
		OpenCommands:    commands,
	}
}

func newOpenCommand(executable string) sources.OpenCommand {
	return sources.OpenCommand{executable, "--session", sources.IDPlaceholder}
}

func (a agent) NewReader(machine *sources.Machine, homes []string) sources.Reader {
	finder := &process.Finder{Variant: a.variant, Machine: machine}
	return &reader{
		variant:        a.variant,
		machine:        machine,
		homes:          homes,
		finder:         finder,
		findTabClients: sync.OnceValues(finder.FindTabClients),
		findV2Command:  sync.OnceValue(finder.FindV2Command),
	}
}

// CatalogRoots returns nil, because the roots depend on the version and the environment, and a service may replace them.
func (agent) CatalogRoots() []catalog.Root { return nil }

func (agent) Sections() []harness.SectionKey {
	var keys []harness.SectionKey
	for key := range harness.SectionCount {
		keys = append(keys, key)
	}
	return keys
}

func (a agent) ReadConfig(ctx context.Context, in *inspect.Inspection) {
	// An unresponsive service must leave time to read the disk.
	serviceCtx, cancel := deadline.WithMargin(ctx)
	defer cancel()
	isV1, client := a.selectVersion(serviceCtx, in)
	if client != nil {
		defer client.Close()
		in.Version = client.Version
	}
	config.LoadCatalogs(ctx, in, a.variant, isV1, client)
	if in.Observation == nil {
		listIntegrations(in)
	}
}

func (a agent) ScanTranscript(ctx context.Context, in *inspect.Inspection, counter *inspect.Counter) {
	_, client := a.selectVersion(ctx, in)
	if client != nil {
		defer client.Close()
	}
	scanner := usage.Scanner{Inspection: in, Counter: counter}
	scanner.ScanSession(ctx, client)
	listIntegrations(in)
}

// selectVersion reports whether the V1 rules apply, and returns a client if a V2 service may be queried.
func (a agent) selectVersion(ctx context.Context, in *inspect.Inspection) (isV1 bool, client *service.Client) {
	isV1Session := in.Observation != nil && in.Observation.Record.Layout == store.V1Table
	if !a.variant.SupportsV2 || isV1Session {
		return true, nil
	}
	// The failures are discarded here, because ListSessions reports them.
	services := service.FindRegistrations(in.Machine, nil, &sources.Result{}).Live
	switch {
	case len(services) == 0:
		return in.Observation == nil && a.hasOnlyV1Table(ctx, in), nil
	case in.DiskOnly:
		return false, nil
	}
	return false, service.NewClient(ctx, services[0])
}

func (a agent) hasOnlyV1Table(ctx context.Context, in *inspect.Inspection) bool {
	databases := store.FindDatabases(a.variant, in.Machine, in.Homes, &sources.Result{})
	if len(databases) == 0 {
		return false
	}
	var schema store.Schema
	err := databases[0].Read(ctx, func(db *sqlite.DB) (err error) {
		schema, err = store.ReadSchema(db)
		return err
	})
	if err != nil {
		in.Fail(databases[0].Path, err, config.ListAffectedSections()...)
	}
	return schema[store.V1Table] != "" && schema[store.V2Table] == ""
}

// listIntegrations must run last, because it copies the tool and MCP counts.
func listIntegrations(in *inspect.Inspection) {
	integrations := in.Section(harness.Integrations)
	codeMode := integrations.Fact(harness.FactCodeMode)
	if in.Section(harness.Tools).Has("execute") {
		codeMode.Status = harness.ItemObserved
		codeMode.Uses = 1
	} else {
		codeMode.Status = harness.ItemUnknown
		codeMode.Derived = true
	}
	for _, server := range in.Section(harness.MCP).Items {
		*integrations.Item(server.Name.String()) = *server
	}
}
