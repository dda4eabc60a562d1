package proc

import (
	"os"
	"strconv"
	"strings"

	"golang.org/x/sys/unix"

	"agentsview/report"
)

// ReadNamespacedPID implements NamespaceSystem.
func (n native) ReadNamespacedPID(pid int) (NamespacedPID, error) {
	namespace, _ := os.Readlink(joinProcPath(pid, "ns/pid")) // needs ptrace access, which the status file does not
	if namespace != "" && namespace == n.Namespace() {
		return NamespacedPID{PID: pid, Namespace: namespace}, nil
	}
	status, err := readTextAt(unix.AT_FDCWD, joinProcPath(pid, "status"))
	if err != nil {
		return NamespacedPID{}, err
	}
	// The line lists the PID in each namespace, from the outermost to the innermost.
	_, rest, _ := strings.Cut(status, "\nNSpid:")
	line, _, _ := strings.Cut(rest, "\n")
	_, innermost, _ := strings.CutLast(line, "\t")
	ownPID, err := strconv.Atoi(innermost)
	if err != nil {
		return NamespacedPID{}, report.Unsupported
	}
	return NamespacedPID{PID: ownPID, Namespace: namespace}, nil
}
