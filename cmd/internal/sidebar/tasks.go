package sidebar

import (
	"time"

	"agentsview/format"
	"agentsview/report"
	"agentsview/sources/deadline"
)

const messageDuration = 8 * time.Second

// A taskResult is the result of a background task.
type taskResult struct {
	message   string
	page      string
	hasJumped bool
}

// startTask runs task on the selected session in the background. Only one task runs at a time, so that a session is not
// opened twice.
func (b *sidebar) startTask(progressMessage string, task func(report.Session) taskResult) {
	selected := b.filtered.Find(b.screen.Selected.Session)
	if selected == nil {
		return
	}
	if b.task != nil {
		b.showMessage(format.BusyMessage)
		return
	}
	b.showMessage(progressMessage)
	session := *selected
	ended := make(chan taskResult, 1)
	b.task = ended
	go func() {
		var result taskResult
		err := deadline.RecoverPanic(func() error {
			result = task(session)
			return nil
		})
		if err != nil {
			result.message = err.Error()
		}
		ended <- result
	}()
}

func (b *sidebar) finishTask(result taskResult) {
	b.task = nil
	b.showMessage(result.message)
	b.pager = format.Pager{Text: result.page}
	b.done = result.hasJumped && b.ClosesOnJump
}

func (b *sidebar) showMessage(message string) {
	b.screen.Message = message
	b.messageUntil = b.Now().Add(messageDuration)
}

func (b *sidebar) jump() {
	b.startTask(format.JumpingMessage, func(session report.Session) taskResult {
		message := b.Jump(session)
		return taskResult{message: message, hasJumped: message == ""}
	})
}

func (b *sidebar) openHarness() {
	page := b.screen.Page
	b.startTask(format.ReadingHarnessMessage, func(session report.Session) taskResult {
		text, err := b.Harness(session, page)
		if err != nil {
			return taskResult{message: err.Error()}
		}
		return taskResult{page: text}
	})
}
