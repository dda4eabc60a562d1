package tmux

import (
	"context"
	"time"

	"agentsview/report"
	"agentsview/report/redact"
	"agentsview/sources"
	"agentsview/sources/panes"
)

// A history answers questions about the previous run of status --mark from the stored baseline.
type history struct {
	machine      *sources.Machine
	listing      *Listing
	recordByHash map[int64]*record
}

// ReadHistory implements panes.HistoryProvider.
func (Manager) ReadHistory(ctx context.Context, m *sources.Machine) panes.History {
	listing, _ := ListCurrentServer(ctx, m) // the pane search reports the error
	if listing == nil {
		return nil
	}
	h := history{machine: m, listing: listing, recordByHash: map[int64]*record{}}
	for i := range listing.baseline.records {
		r := &listing.baseline.records[i]
		h.recordByHash[r.keyHash] = r
	}
	return h
}

func (h history) findRecord(source redact.Name, id report.ID) *record {
	return h.recordByHash[newRecord(&report.Session{Source: source, ID: id}).keyHash]
}

func (h history) WasLive(source redact.Name, id report.ID) bool {
	r := h.findRecord(source, id)
	return r != nil && r.state.IsLive()
}

func (h history) CountLive(source redact.Name) int {
	sourceHash := newRecord(&report.Session{Source: source}).sourceHash
	count := 0
	for _, r := range h.recordByHash {
		if r.sourceHash == sourceHash && r.state.IsLive() {
			count++
		}
	}
	return count
}

func (h history) FindPane(source redact.Name, session sources.KilledSession) report.Pane {
	stored := h.findRecord(source, session.ID)
	for i := range h.listing.panes {
		listed := &h.listing.panes[i]
		isStoredPane := stored != nil && stored.pane == parsePaneNumber(listed.id)
		if isStoredPane || listed.id == session.PaneID && h.wasServerRunning(session.StartTime) {
			return h.listing.describePane(listed)
		}
	}
	return report.Pane{}
}

// wasServerRunning rules out a pane of a later server, which assigns the same IDs again.
func (h history) wasServerRunning(t time.Time) bool {
	server, err := h.machine.Processes.Lookup(h.listing.pid)
	return err == nil && server.StartedBefore(t)
}
