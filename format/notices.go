package format

import (
	"cmp"
	"slices"
	"strconv"
	"strings"

	"agentsview/report"
	"agentsview/report/redact"
	"agentsview/report/track"
)

const (
	maxNoticeTitleWidth = 40
	maxNoticeSessions   = 3
)

var noticeEvents = map[report.State]string{report.Awaiting: "needs input", report.Failed: "failed"}

// RenderMarkIcon returns the icon of mark, escaped for a tmux option.
func (p Page) RenderMarkIcon(mark track.Mark) string {
	return EscapeTmux(p.Theme.getSessionIcon(&report.Session{State: mark.State, Unseen: mark.Unseen}))
}

// RenderWindowMark is RenderMarkIcon in the style of the mark's state.
func (p Page) RenderWindowMark(mark track.Mark) string {
	icon := p.Theme.getSessionIcon(&report.Session{State: mark.State, Unseen: mark.Unseen})
	return Renderer{Dialect: Tmux, Color: true}.renderLine(p.Theme.getStyle(mark.State).apply(icon))
}

// RenderNotice returns an unescaped one-line notification for sessions that became Awaiting, Failed or Done.
func (p Page) RenderNotice(sessions []report.Session) string {
	sessions = slices.Clone(sessions)
	slices.SortStableFunc(sessions, func(a, b report.Session) int { return int(b.State) - int(a.State) })
	var parts []line
	for i := range sessions[:min(len(sessions), maxNoticeSessions)] {
		parts = append(parts, p.formatSessionNotice(&sessions[i]))
	}
	if len(sessions) > maxNoticeSessions {
		parts = append(parts, newLine("and "+strconv.Itoa(len(sessions)-maxNoticeSessions)+" more"))
	}
	return p.renderLine(joinLines(newLine(", "), parts...))
}

func (p Page) formatSessionNotice(s *report.Session) line {
	icon := p.Theme.getSessionIcon(&report.Session{State: s.State, Unseen: s.State == report.Done})
	name := newLine(s.Title.Redact(p.Privacy)).truncate(maxNoticeTitleWidth)
	if name.isEmpty() {
		name = newLine(s.Harness.String())
	}
	event := cmp.Or(noticeEvents[s.State], "finished")
	location := cmp.Or(s.Host.String(), s.Pane.Tab.Redact(p.Privacy))
	notice := joinLines(newLine(" "), newLine(icon), name, newLine(event))
	if location == "" {
		return notice
	}
	return concatLines(notice, newLine(" ("), newLine(location).truncate(maxNoticeTitleWidth), newLine(")"))
}

// DescribeUnreachableSessions describes the awaiting sessions that jump cannot focus individually:
// tabs that share a pane, and sessions without a pane. It returns "" if there are none.
func DescribeUnreachableSessions(inSamePane, withoutPane []report.Session, p redact.Privacy) string {
	var parts []string
	if len(inSamePane) > 1 {
		var tabs []string
		for i := range inSamePane {
			tabs = append(tabs, cmp.Or(inSamePane[i].Title.Redact(p), string(inSamePane[i].ID)))
		}
		parts = append(parts, strconv.Itoa(len(tabs))+" tabs wait here: "+strings.Join(tabs, ", "))
	}
	if len(withoutPane) > 0 {
		parts = append(parts, strconv.Itoa(len(withoutPane))+" more waiting with no pane")
		first := &withoutPane[0]
		if len(first.Open) > 0 && !first.InTerminal {
			parts = append(parts, "to open one, run: "+RenderOpenCommand(first, p))
		}
	}
	return strings.Join(parts, "; ")
}

// RenderAttachHint returns the hint for a pane that has no attached client.
func RenderAttachHint(command string) string { return "No terminal is attached to it. Run: " + command }
