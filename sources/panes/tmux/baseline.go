package tmux

import (
	"slices"
	"strconv"
	"strings"
	"time"

	"agentsview/report"
	"agentsview/report/redact"
	"agentsview/sources"
)

const (
	noPane = -1

	numberBase       = 36
	headerFieldCount = 3
	recordFieldCount = 9 // without stateSequence
)

// A storedBaseline is the value of baselineOption. It holds only numbers, and times are Unix
// milliseconds. The encoding must stay compatible, because a server outlives an upgrade.
type storedBaseline struct {
	startTime int64 // the first run of status --mark, or 0 before it
	writeTime int64
	isPartial bool // sessions may have existed that are not in records
	records   []record
}

// A record is the last accepted state of a session.
type record struct {
	keyHash, sourceHash, homeHash int64
	pid                           int64
	state                         report.State
	since                         int64
	pane                          int64 // the number in the pane ID, or noPane
	isUnseen                      bool
	tentativeSince                int64
	stateSequence                 int64 // omitted from the encoding if it is 0
}

// equal ignores writeTime, so that a run without a change writes nothing.
func (b *storedBaseline) equal(other *storedBaseline) bool {
	return b.startTime == other.startTime && b.isPartial == other.isPartial && slices.Equal(b.records, other.records)
}

// encode returns the header and the records, separated by spaces. Each is a list of numbers separated by dots.
func (b *storedBaseline) encode() string {
	parts := []string{encodeNumbers(b.startTime, b.writeTime, encodeBool(b.isPartial))}
	for _, r := range b.records {
		part := encodeNumbers(r.keyHash, r.sourceHash, r.homeHash, r.pid, int64(r.state), r.since, r.pane, encodeBool(r.isUnseen), r.tentativeSince)
		if r.stateSequence != 0 {
			part += "." + encodeNumbers(r.stateSequence)
		}
		parts = append(parts, part)
	}
	return strings.Join(parts, " ")
}

// decodeBaseline returns the zero value for malformed text, which restarts tracking.
func decodeBaseline(text string) storedBaseline {
	parts := strings.Split(text, " ")
	header := decodeNumbers(parts[0])
	if len(header) != headerFieldCount {
		return storedBaseline{}
	}
	baseline := storedBaseline{startTime: header[0], writeTime: header[1], isPartial: header[2] == 1}
	for _, part := range parts[1:] {
		n := decodeNumbers(part)
		if len(n) == recordFieldCount {
			n = append(n, 0) // stateSequence
		}
		if len(n) != recordFieldCount+1 || n[4] < 0 || n[4] > int64(report.Awaiting) {
			return storedBaseline{}
		}
		baseline.records = append(baseline.records, record{
			keyHash: n[0], sourceHash: n[1], homeHash: n[2], pid: n[3], state: report.State(n[4]),
			since: n[5], pane: n[6], isUnseen: n[7] == 1, tentativeSince: n[8], stateSequence: n[9],
		})
	}
	return baseline
}

func encodeNumbers(numbers ...int64) string {
	fields := make([]string, len(numbers))
	for i, number := range numbers {
		fields[i] = strconv.FormatInt(number, numberBase)
	}
	return strings.Join(fields, ".")
}

func decodeNumbers(text string) []int64 {
	var numbers []int64
	for field := range strings.SplitSeq(text, ".") {
		number, err := strconv.ParseInt(field, numberBase, 64)
		if err != nil {
			return nil
		}
		numbers = append(numbers, number)
	}
	return numbers
}

func encodeBool(value bool) int64 {
	if value {
		return 1
	}
	return 0
}

// newRecord returns the record of session, without a pane.
func newRecord(session *report.Session) record {
	r := hashIdentity(session.Host, session.Source, session.Home, session.ID)
	r.pid = int64(session.PID)
	r.state = session.State
	r.since = encodeTime(session.Since)
	r.stateSequence = session.StateSequence
	return r
}

func hashIdentity(host redact.Host, source redact.Name, home redact.Path, id report.ID) record {
	r := record{keyHash: hashText(host.ComparisonKey() + " " + source.String() + " " + string(id))}
	if !host.IsEmpty() {
		r.sourceHash = hashText("ssh://" + host.ComparisonKey()) // a remote host is read as one source
	} else if !source.IsEmpty() {
		r.sourceHash = hashText(source.String())
	}
	if !home.IsEmpty() {
		r.homeHash = hashText(home.OnDisk())
	}
	return r
}

func hashText(text string) int64 { return int64(sources.HashText(text)) }

// toSession returns a session whose ID, Source and Home are the hashes in r. A stored
// record has nothing else, so both inputs of track.Compare are converted to this form.
func (r *record) toSession() report.Session {
	session := report.Session{ID: report.ID(encodeNumbers(r.keyHash)), PID: int(r.pid), State: r.state, Since: decodeTime(r.since)}
	session.StateSequence = r.stateSequence
	if r.sourceHash != 0 {
		session.Source = redact.NewName(strconv.FormatInt(r.sourceHash, 10))
	}
	if r.homeHash != 0 {
		session.Home = redact.NewPath("/" + strconv.FormatInt(r.homeHash, 10))
	}
	return session
}

// hashGap returns the gap that covers the hashed form of each session in gap.
func hashGap(gap report.Gap) report.Gap {
	identity := hashIdentity(gap.Host, gap.Source, gap.Home, gap.ID)
	session := identity.toSession()
	hashed := report.Gap{Source: session.Source, Home: session.Home, PID: gap.PID}
	if gap.ID != "" {
		hashed.ID = session.ID
	}
	return hashed
}

func encodeTime(t time.Time) int64 {
	if t.IsZero() {
		return 0
	}
	return t.UnixMilli()
}

func decodeTime(milliseconds int64) time.Time {
	if milliseconds == 0 {
		return time.Time{}
	}
	return time.UnixMilli(milliseconds)
}
