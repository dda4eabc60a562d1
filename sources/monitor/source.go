package monitor

import (
	"context"
	"sync"
	"time"

	"agentsview/report"
	"agentsview/sources"
	"agentsview/sources/deadline"
)

// sharedState is the state that consecutive pipelines of one command share.
type sharedState struct {
	// runningJobs holds the names of the jobs that have not returned. A blocked
	// job is abandoned, and no job of the same name starts until it returns.
	runningJobs sync.Map
	// The caches are nil outside Follow.
	fileCache *sources.Cache
	paneCache *paneCache
	// lastSessions holds the previous update of Follow, which was read at lastTime.
	lastSessions map[report.Key]report.Session
	lastTime     time.Time
	// metrics holds the stored metrics, which Follow reuses together with the pane locations.
	metrics []sources.Metrics
}

// makeExclusive wraps job so that it fails with report.Timeout while another job with this name is running.
func (s *sharedState) makeExclusive[T any](name string, job deadline.Job[T]) deadline.Job[T] {
	return func(ctx context.Context) (T, error) {
		_, isRunning := s.runningJobs.LoadOrStore(name, true)
		if isRunning {
			var zero T
			return zero, report.Timeout
		}
		defer s.runningJobs.Delete(name)
		return job(ctx)
	}
}

// An activeSource is an agent or another source during one snapshot.
type activeSource struct {
	sources.Source
	info     sources.AgentInfo // zero for a source that is not an agent
	isAbsent func() bool       // nil for a source that is always read

	sessions    []report.Observation // from listSessions until groupSessions
	reportIndex int                  // in Snapshot.Sources
	killed      []sources.KilledSession
	hasFailed   bool // a call timed out or panicked, so the reader is not called again

	calls  sync.WaitGroup // a call may outlive its deadline
	reader sources.Reader
}

// getJobName distinguishes a remote host from an agent with the same name.
func (s *activeSource) getJobName() string {
	if s.Remote {
		return "ssh://" + s.Name
	}
	return s.Name
}

// newJob returns a job that calls the source's reader, which it creates on first use. The job must be run.
func (p *pipeline) newJob[T any](source *activeSource, call func(context.Context, sources.Reader) T) deadline.Job[T] {
	job := p.shared.makeExclusive(source.getJobName(), func(ctx context.Context) (T, error) {
		if source.reader == nil {
			source.reader = source.NewReader(p.machine)
		}
		return call(ctx, source.reader), nil
	})
	source.calls.Add(1)
	return func(ctx context.Context) (T, error) {
		defer source.calls.Done()
		return job(ctx)
	}
}

func (p *pipeline) closeSources() {
	for _, source := range p.activeSources {
		if source.hasFailed {
			go source.closeReader() // an abandoned call may never return
		} else {
			source.closeReader()
		}
	}
}

func (s *activeSource) closeReader() {
	s.calls.Wait()
	if s.reader != nil {
		_ = deadline.RecoverPanic(s.reader.Close) // a reader writes nothing, so an error loses nothing
		s.reader = nil
	}
}
