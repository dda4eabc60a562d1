package harness

// Progress holds the totals of the Files and Todos sections. A part is zero if it is empty or not completely known.
type Progress struct {
	Changes Changes
	Todos   TodoCounts
}

// Changes counts the files that a session changed, and their lines.
type Changes struct {
	FileCount      int
	Added, Removed int
	HasLineCounts  bool // they are recorded for every file
}

// TodoCounts excludes cancelled todos.
type TodoCounts struct{ Done, Total int }

// CountProgress sums the Files and Todos sections.
func (h *Summary) CountProgress() Progress {
	return Progress{Changes: countChanges(&h.Sections[Files]), Todos: countTodos(&h.Sections[Todos])}
}

func countChanges(files *Section) Changes {
	if files.Coverage != Complete || len(files.Items) == 0 {
		return Changes{}
	}
	changes := Changes{FileCount: len(files.Items), HasLineCounts: true}
	for _, file := range files.Items {
		changes.Added += file.Added
		changes.Removed += file.Removed
		if file.Added+file.Removed == 0 {
			changes.HasLineCounts = false
		}
	}
	return changes
}

func countTodos(todos *Section) TodoCounts {
	var counts TodoCounts
	if todos.Coverage != Complete {
		return counts
	}
	for _, status := range todos.Items {
		if status.Fact == FactCompleted {
			counts.Done += status.Uses
		}
		if status.Fact != FactCancelled {
			counts.Total += status.Uses
		}
	}
	return counts
}
