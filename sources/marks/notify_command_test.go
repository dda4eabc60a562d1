//go:build unix

package marks

import (
	"testing"
	"time"

	"agentsview/report"
	"agentsview/sources"
)

func TestNotifyCommandIsKilledAtTimeout(t *testing.T) {
	job := notifyJob{Command: []string{"/bin/sh", "-c", "sleep 600; exit 3"}}
	environment := sources.Environment{Variables: []string{"PATH=/usr/bin:/bin"}, Home: t.TempDir()}
	problem := job.run(environment, 10*time.Millisecond)
	if problem.Kind != report.NotifyTimedOut {
		t.Errorf("problem = %+v, expected a timeout", problem)
	}
}
