//go:build linux

package main

import (
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"syscall"
	"time"

	"golang.org/x/sys/unix"

	"agentsview/sources/sourcetest"
)

// meterSource runs a command and prints its duration in nanoseconds and its peak memory in kilobytes. It is a separate
// program because Linux includes the memory of the parent in a child's peak.
const meterSource = `package main

import (
	"fmt"
	"os"
	"syscall"
	"time"
)

func main() {
	null, _ := os.OpenFile(os.DevNull, os.O_RDWR, 0)
	attributes := &syscall.ProcAttr{Env: os.Environ(), Files: []uintptr{null.Fd(), null.Fd(), null.Fd()}}
	time.Sleep(20 * time.Millisecond) // lets the CPU caches cool, as between real runs
	var status syscall.WaitStatus
	var usage syscall.Rusage
	began := time.Now()
	pid, err := syscall.ForkExec(os.Args[1], os.Args[1:], attributes)
	if err == nil {
		_, err = syscall.Wait4(pid, &status, 0, &usage)
	}
	if err != nil || status != 0 {
		os.Exit(1)
	}
	fmt.Print(time.Since(began).Nanoseconds(), usage.Maxrss)
}
`

// A trial is a command to time in a home.
type trial struct {
	label string
	home  *sourcetest.Home
	argv  []string
}

func (t trial) newCommand() *exec.Cmd {
	command := exec.Command(t.argv[0], t.argv[1:]...)
	command.Env, command.Dir = t.home.Env, t.home.Dir
	return command
}

func (b *benchmark) measure(t trial) (duration time.Duration, kilobytes int) {
	t.argv = append([]string{b.meter}, t.argv...)
	output, err := t.newCommand().Output()
	if err == nil {
		_, err = fmt.Sscan(string(output), &duration, &kilobytes)
	}
	if err != nil {
		t.home.AssertNoError(fmt.Errorf("%s: %w", t.label, err))
	}
	return duration, kilobytes
}

// A result is a trial's median time and its peak memory. The zero value was not measured.
type result struct {
	duration  time.Duration
	kilobytes int
}

func (r result) divideBy(other result) float64 {
	return r.duration.Seconds() / other.duration.Seconds()
}

// timeInterleaved interleaves the trials, so that drift affects all equally, and returns their results by label.
func (b *benchmark) timeInterleaved(trials []trial, runs int, beforeEach func(trial)) map[string]result {
	syscall.Sync() // writing the homes out would compete with what is timed, and dirty pages cannot be evicted
	times := map[string][]time.Duration{}
	peaks := map[string]int{}
	for range runs {
		for _, t := range trials {
			if beforeEach != nil {
				beforeEach(t)
			}
			duration, kilobytes := b.measure(t)
			times[t.label] = append(times[t.label], duration)
			peaks[t.label] = max(peaks[t.label], kilobytes)
		}
	}
	results := map[string]result{}
	for label, all := range times {
		slices.Sort(all)
		results[label] = result{all[len(all)/2], peaks[label]}
	}
	return results
}

// dropPageCache evicts the program and the home of a trial from the page cache. It uses a subprocess, because closing a
// database file here would release the locks of its writer.
func dropPageCache(t trial) {
	self, err := os.Executable()
	t.home.AssertNoError(err)
	command := exec.Command(self, "--evict", t.argv[0], "--evict", t.home.Dir)
	command.Stderr = os.Stderr
	t.home.AssertNoError(command.Run())
}

func evict(roots []string) error {
	for _, root := range roots {
		err := filepath.WalkDir(root, evictFile)
		if err != nil {
			return err
		}
	}
	return nil
}

func evictFile(path string, entry fs.DirEntry, err error) error {
	if err != nil || !entry.Type().IsRegular() {
		return err
	}
	file, err := os.Open(path)
	if err != nil {
		return err
	}
	defer file.Close()
	return unix.Fadvise(int(file.Fd()), 0, 0, unix.FADV_DONTNEED)
}
