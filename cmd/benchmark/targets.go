//go:build linux

package main

import "fmt"

// A target is a requirement on one figure of the run.
type target struct {
	description string
	requirement string
	figure      float64
	isMet       bool
}

func (b *benchmark) requireAtMost(description string, figure, limit float64) {
	b.targets = append(b.targets, target{description, fmt.Sprint("≤ ", limit), figure, figure <= limit})
}

func (b *benchmark) requireAtLeast(description string, figure, limit float64) {
	b.targets = append(b.targets, target{description, fmt.Sprint("≥ ", limit), figure, figure >= limit})
}

func (b *benchmark) printTargets() {
	var rows [][]string
	for _, t := range b.targets {
		holds := "no"
		if t.isMet {
			holds = "yes"
		}
		rows = append(rows, []string{t.description, t.requirement, fmt.Sprintf("%.2f", t.figure), holds})
	}
	printTable([]string{"Target", "Required", "Measured", "Holds"}, rows)
}
