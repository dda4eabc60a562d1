//go:build linux

package main

import (
	"fmt"
	"strconv"
	"strings"
)

const (
	emptyLabel  = "an empty Go program"
	notMeasured = "-"
)

func printTable(heading []string, rows [][]string) {
	fmt.Println("| " + strings.Join(heading, " | ") + " |")
	fmt.Println("| --- |" + strings.Repeat(" ---: |", len(heading)-1))
	for _, row := range rows {
		fmt.Println("| " + strings.Join(row, " | ") + " |")
	}
	fmt.Println()
}

func (r result) formatMilliseconds() string {
	if r.duration == 0 {
		return notMeasured
	}
	return fmt.Sprintf("%.1f", r.duration.Seconds()*1000)
}

func formatMegabytes(kilobytes int) string {
	if kilobytes == 0 {
		return notMeasured
	}
	return strconv.Itoa((kilobytes + 512) / 1024)
}

func printDesktop(full, tenth desktopResults) {
	var rows [][]string
	for _, label := range full.labels {
		rows = append(rows, []string{
			label,
			full.warm[label].formatMilliseconds(), tenth.warm[label].formatMilliseconds(),
			full.cold[label].formatMilliseconds(), tenth.cold[label].formatMilliseconds(),
			formatMegabytes(max(full.warm[label].kilobytes, full.cold[label].kilobytes)),
		})
	}
	printTable([]string{"On the desktop", "Warm, ms", "Warm, a tenth", "Cold, ms", "Cold, a tenth", "Peak MB"}, rows)
}
