package proc

import (
	"bytes"
	"encoding/binary"
	"io"
	"os"
	"slices"
	"strings"
	"time"

	"agentsview/report"
	"agentsview/sources/internal/disk"
)

// A libproc queries the files of a macOS process. The C functions are fields, so that tests
// run on every system. Each fills buffer and returns the number of bytes written, or 0 on error.
type libproc struct {
	pidInfo func(pid, flavor int, buffer []byte) int // returns the required size if buffer is nil
	fdInfo  func(pid, fd, flavor int, buffer []byte) int
	pidPath func(pid int, buffer []byte) int
}

// These are from sys/proc_info.h.
const (
	pathBytes        = 1024
	programPathBytes = 4 * pathBytes

	descriptorsFlavor    = 1 // PROC_PIDLISTFDS
	descriptorBytes      = 8 // the descriptor number, then its type
	descriptorTypeOffset = 4
	fileType             = 1

	fileFlavor         = 2 // PROC_PIDFDVNODEPATHINFO
	fileBytes          = 1200
	filePositionOffset = 8
	filePathOffset     = 176

	directoriesFlavor      = 9 // PROC_PIDVNODEPATHINFO
	directoriesBytes       = 2352
	workingDirectoryOffset = 152
)

// maxDescriptors limits the descriptors of one process.
const maxDescriptors = 1 << 20

func decodePath(record []byte, start int) string {
	path, _, _ := bytes.Cut(record[start:start+pathBytes], []byte{0})
	return string(path)
}

func (l libproc) readExecutable(pid int) (string, error) {
	path := make([]byte, programPathBytes)
	written := l.pidPath(pid, path)
	if written <= 0 {
		return "", report.Unsupported
	}
	return decodePath(path, 0), nil
}

func (l libproc) readCwd(pid int) (string, error) {
	record := make([]byte, directoriesBytes)
	written := l.pidInfo(pid, directoriesFlavor, record)
	directory := decodePath(record, workingDirectoryOffset)
	if written != directoriesBytes || directory == "" {
		return "", report.Unsupported
	}
	return directory, nil
}

// listFileDescriptors omits sockets, pipes and other descriptors without a path.
func (l libproc) listFileDescriptors(pid int) ([]int, error) {
	const spareBytes = 64 * descriptorBytes // for descriptors opened between the two calls
	requiredBytes := l.pidInfo(pid, descriptorsFlavor, nil)
	if requiredBytes <= 0 {
		return nil, report.Unsupported
	}
	if requiredBytes > maxDescriptors*descriptorBytes {
		return nil, report.TooLarge
	}
	list := make([]byte, requiredBytes+spareBytes)
	written := l.pidInfo(pid, descriptorsFlavor, list)
	if written <= 0 {
		return nil, report.Unsupported
	}
	if written >= len(list) {
		return nil, report.Unavailable // the list may be truncated
	}
	var descriptors []int
	for start := 0; start+descriptorBytes <= written; start += descriptorBytes {
		if binary.LittleEndian.Uint32(list[start+descriptorTypeOffset:]) == fileType {
			descriptors = append(descriptors, int(binary.LittleEndian.Uint32(list[start:])))
		}
	}
	return descriptors, nil
}

func (l libproc) readFileInfo(pid, fd int) (path string, offset int64, err error) {
	var record [fileBytes]byte
	written := l.fdInfo(pid, fd, fileFlavor, record[:])
	if written != fileBytes {
		return "", 0, report.Unsupported
	}
	offset = int64(binary.LittleEndian.Uint64(record[filePositionOffset:]))
	return decodePath(record[:], filePathOffset), offset, nil
}

func (l libproc) listOpenFiles(pid int, directory string) ([]OpenFile, error) {
	descriptors, err := l.listFileDescriptors(pid)
	if err != nil {
		return nil, err
	}
	var files []OpenFile
	failureCount := 0
	for _, fd := range descriptors {
		path, _, err := l.readFileInfo(pid, fd)
		if err != nil {
			failureCount++ // the descriptor was just closed, or is a terminal that hung up
			continue
		}
		if len(path) > len(directory) && strings.HasPrefix(path, directory) {
			files = append(files, OpenFile{fd, path})
		}
	}
	if failureCount > 0 && failureCount == len(descriptors) {
		return nil, report.Unsupported
	}
	return files, nil
}

// verifyLayouts queries the current process, for which the results are known. Apple does not
// guarantee the struct layouts, and a mismatch would make every live turn appear crashed.
func (l libproc) verifyLayouts(program string) error {
	const testOffset = 7
	self := os.Getpid()
	file, err := os.Open(program) //nolint:forbidigo // the current executable, which is not read
	if err != nil {
		return report.Unsupported
	}
	defer file.Close()
	_, _ = file.Seek(testOffset, io.SeekStart) // on error, the offset comparison below fails

	// A failed call returns a zero value, which fails the comparisons below.
	fd := int(file.Fd())
	files, _ := l.listOpenFiles(self, "")
	_, offset, _ := l.readFileInfo(self, fd)
	directory, _ := l.readCwd(self)
	executable, _ := l.readExecutable(self)
	isListed := slices.ContainsFunc(files, func(f OpenFile) bool { return f.FD == fd && disk.IsSameFile(f.Path, program) })
	isFileInfoValid := isListed && offset == testOffset
	isProcessInfoValid := disk.IsSameFile(directory, ".") && disk.IsSameFile(executable, program)
	if !isFileInfoValid || !isProcessInfoValid {
		return report.Unsupported
	}
	return nil
}

// The macOS parsers below have no build constraint, so that they are tested on every system.

// matchesPSStartTime compares started with stamp, the output of `ps -o lstart=` in UTC.
// A stamp in any other format always matches.
func matchesPSStartTime(started time.Time, stamp string) bool {
	const tolerance = 2 * time.Second
	listed, err := time.ParseInLocation(time.ANSIC, strings.TrimSpace(stamp), time.UTC)
	return err != nil || started.Sub(listed).Abs() <= tolerance
}

// parseArgumentArea splits kern.procargs2: a count, the executable's path,
// padding, the arguments, and then the environment.
func parseArgumentArea(area []byte) (args []string, environment string) {
	const countBytes = 4
	if len(area) < countBytes {
		return nil, ""
	}
	_, rest, _ := strings.Cut(string(area[countBytes:]), "\x00")
	rest = strings.TrimLeft(rest, "\x00")
	for count := binary.LittleEndian.Uint32(area); count > 0 && rest != ""; count-- {
		var arg string
		arg, rest, _ = strings.Cut(rest, "\x00")
		args = append(args, arg)
	}
	return args, rest
}
