package harness

import "testing"

func TestProgressOmitsWhatIsNotKnown(t *testing.T) {
	var summary Summary
	assertProgress := func(expected Progress) {
		t.Helper()
		if actual := summary.CountProgress(); actual != expected {
			t.Errorf("got %+v, expected %+v", actual, expected)
		}
	}
	files := &summary.Sections[Files]
	files.File("/app/main.go").Added = 3
	summary.CountTodos([]string{"completed", "pending", "cancelled"})
	todos := TodoCounts{Done: 1, Total: 2}
	assertProgress(Progress{Changes{FileCount: 1, Added: 3, HasLineCounts: true}, todos})

	files.File("/app/without-counts.go")
	assertProgress(Progress{Changes{FileCount: 2, Added: 3}, todos})

	files.MarkPartial(TimedOut)
	summary.Sections[Todos].MarkPartial(TimedOut)
	assertProgress(Progress{})
}
