package claude

import (
	"cmp"
	"slices"
	"strings"
	"time"

	"agentsview/report"
	"agentsview/sources/internal/disk"
	"agentsview/sources/internal/jsondoc"
)

// A job is a background session or a shell job.
type job struct {
	jobFile
	id       string
	isPinned bool
	data     []byte // the content of state.json, for jobDetails
}

// A jobList is the content of jobs/.
type jobList struct {
	jobs       []job
	listErr    *fileError            // set if the directory could not be listed
	fileErrors map[string]*fileError // by job ID
}

const (
	needsFirstPromptText = "send a prompt to start"
	needsApprovalPrefix  = "approve "
)

func (j *job) conversationID() string { return cmp.Or(j.ResumeSessionID, j.SessionID) }

func (j *job) isShell() bool { return j.Template == "exec" }

func (j *job) needsFirstPrompt() bool { return j.Needs == needsFirstPromptText }

func (j *job) hasKnownState() bool {
	return slices.Contains([]jobState{jobWorking, jobBlocked, jobDone, jobFailed, jobStopped, jobCrashed, jobRunning}, j.State)
}

func (j *job) isFinished() bool {
	hasOutcome := j.State == jobDone || j.State == jobFailed || j.State == jobStopped
	return hasOutcome && j.Tempo != tempoActive
}

// isInactive reports whether the job does nothing until its next prompt.
func (j *job) isInactive() bool { return j.isFinished() || j.needsFirstPrompt() }

func (j *job) isAwaiting() bool {
	endedWithQuestion := j.State == jobBlocked && j.Tempo != tempoActive
	isBlocked := j.Tempo == tempoBlocked || endedWithQuestion
	return isBlocked && !j.isInactive()
}

// isSleeping reports whether the job has a scheduled wake-up, which requires a running worker.
func (j *job) isSleeping() bool {
	isScheduled := bool(j.SelfWake || j.Routine) || slices.Contains(j.InFlight.Kinds, "session_cron")
	isRecurring := isScheduled || strings.HasPrefix(j.Intent, "/loop")
	wasEnded := j.State == jobFailed || j.State == jobStopped
	return isRecurring && !wasEnded && j.Tempo != tempoActive
}

func (p *profile) jobPath(id, fileName string) string { return p.joinPath("jobs", id, fileName) }

// initialJobCapacity limits preallocation, because most entries of jobs/ are outside the time range.
const initialJobCapacity = 16

// readJobs reads the jobs that are recent, pinned or possibly running. Each other job costs one stat call.
func (p *profile) readJobs(workers map[string]*session) jobList {
	directory := p.joinPath("jobs")
	names, err := p.listNames(directory)
	if disk.IsNotExist(err) {
		return jobList{}
	}
	if err != nil {
		return jobList{listErr: &fileError{directory, err}}
	}

	list := jobList{fileErrors: map[string]*fileError{}}
	pins, arePinsKnown := p.readPins()
	list.jobs = make([]job, 0, min(len(names), initialJobCapacity))
	oldCount := 0
	ids := slices.DeleteFunc(names, func(name string) bool { return strings.Contains(name, ".") }) // pins.json or a temporary file
	modTimes := listJobModTimes(directory, ids)
	for i, id := range ids {
		pinned := slices.Contains(pins, id)
		isBeforeTimeRange := !modTimes[i].IsZero() && !p.query.TimeRange.IncludesTime(modTimes[i])
		isOld := !pinned && workers[id] == nil && isBeforeTimeRange
		if isOld && !arePinsKnown {
			// The job may be pinned. IDs are unique, so the duplicate check of FailRecord is unnecessary.
			p.result.Gaps = append(p.result.Gaps, report.Gap{ID: report.NewID(id)})
		}
		if isOld && !p.mayBeSupervised(id) {
			oldCount++
			continue
		}
		path := p.jobPath(id, "state.json")
		j, err := p.machine.Cache.Load(path, "job", func() (job, error) { return readJob(path) })
		if disk.IsNotExist(err) {
			continue // the directory of a spare worker has no state.json
		}
		if err != nil {
			p.result.FailRecord(path, err, report.Gap{ID: report.NewID(id)})
			list.fileErrors[id] = &fileError{path, err}
			continue
		}
		j.id = id
		j.isPinned = pinned
		list.jobs = append(list.jobs, j)
	}
	p.result.AddCountNote(directory, report.Jobs, len(list.jobs))
	p.addSkippedNote(directory, report.SkippedOld, oldCount)
	return list
}

// listJobModTimes returns the modification time of each job's state.json, or the zero time on any error.
func listJobModTimes(directory string, ids []string) []time.Time {
	paths := make([]string, len(ids))
	for i, id := range ids {
		paths[i] = id + "/state.json"
	}
	return disk.ListModTimes(directory, paths)
}

func (p *profile) readPins() (ids []string, areKnown bool) {
	path := p.joinPath("jobs", "pins.json")
	err := jsondoc.DecodeFile(path, &ids)
	if err != nil && !disk.IsNotExist(err) {
		p.log.Warn(path, err)
		return ids, false
	}
	return ids, true
}

func readJob(path string) (job, error) {
	data, err := disk.ReadFile(path, jsondoc.MaxRecordBytes)
	if err != nil {
		return job{}, err
	}
	j := job{data: data}
	err = jsondoc.Decode(data, &j.jobFile)
	if err != nil || j.State == "" || j.UpdatedAt.IsZero() {
		return job{}, report.Malformed
	}
	return j, nil
}
