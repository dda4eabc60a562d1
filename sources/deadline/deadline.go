// Package deadline runs jobs that may block indefinitely, such as calls to an unresponsive network file system, and
// abandons them at a deadline.
package deadline

import (
	"context"
	"time"

	"agentsview/report"
)

// A Job should return when its context ends. Otherwise it is abandoned.
type Job[T any] func(context.Context) (T, error)

// An Outcome is what a job returned. Its Err is report.Timeout for a job that
// did not return, and report.Internal for one that panicked.
type Outcome[T any] struct {
	Value T
	Err   error
}

// RunJobs runs the jobs concurrently and waits until they finish or ctx ends. Their context ends slightly earlier, so
// that they can kill their children and return partial results.
func RunJobs[T any](ctx context.Context, jobs ...Job[T]) []Outcome[T] {
	jobCtx, cancel := WithMargin(ctx)
	defer cancel()

	type delivery struct {
		job     int
		outcome Outcome[T]
	}
	delivered := make(chan delivery, len(jobs))
	outcomes := make([]Outcome[T], len(jobs))
	for i, job := range jobs {
		outcomes[i].Err = report.Timeout
		go func() {
			var outcome Outcome[T]
			outcome.Err = RecoverPanic(func() (err error) {
				outcome.Value, err = job(jobCtx)
				return err
			})
			delivered <- delivery{i, outcome}
		}()
	}
	for range jobs {
		select {
		case d := <-delivered:
			outcomes[d.job] = d.outcome
		case <-ctx.Done():
			return outcomes
		}
	}
	return outcomes
}

// RunJob is RunJobs for a single job.
func RunJob[T any](ctx context.Context, job Job[T]) (T, error) {
	outcome := RunJobs(ctx, job)[0]
	return outcome.Value, outcome.Err
}

// RecoverPanic converts a panic in work to report.Internal. Every goroutine must use it: a crash would blank the status
// line, print private data, or leave the terminal in raw mode.
func RecoverPanic(work func() error) (err error) {
	defer func() {
		if recover() != nil {
			err = report.Internal
		}
	}()
	return work()
}

// WithReserve returns a context that ends when a quarter of the remaining time of ctx is left,
// so that a stage that stalls leaves time for the stages after it.
func WithReserve(ctx context.Context) (context.Context, context.CancelFunc) {
	end, hasDeadline := ctx.Deadline()
	if !hasDeadline {
		return context.WithCancel(ctx)
	}
	return context.WithDeadline(ctx, end.Add(-time.Until(end)/4))
}

// WithMargin shortens the deadline of ctx by one eighth of the remaining time, at most 150 ms.
func WithMargin(ctx context.Context) (context.Context, context.CancelFunc) {
	const marginDivisor, maxMargin = 8, 150 * time.Millisecond
	end, hasDeadline := ctx.Deadline()
	if !hasDeadline {
		return context.WithCancel(ctx)
	}
	margin := min(time.Until(end)/marginDivisor, maxMargin)
	return context.WithDeadline(ctx, end.Add(-margin))
}
