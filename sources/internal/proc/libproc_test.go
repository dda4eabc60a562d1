package proc

import (
	"errors"
	"os"
	"slices"
	"strings"
	"testing"

	"agentsview/report"
)

// buildRecord writes each of fields at its offset, as defined in sys/proc_info.h.
func buildRecord(size int, fields map[int]string) []byte {
	data := make([]byte, size)
	for offset, field := range fields {
		copy(data[offset:], field)
	}
	return data
}

// fixedLibproc has a file at descriptor 3, a socket at 4, a file that was just closed at 5, and another file at 260.
func newFakeLibproc() libproc {
	const descriptors = "\x03\x00\x00\x00\x01\x00\x00\x00" + "\x04\x00\x00\x00\x02\x00\x00\x00" +
		"\x05\x00\x00\x00\x01\x00\x00\x00" + "\x04\x01\x00\x00\x01\x00\x00\x00"
	files := map[int][]byte{
		3:   buildRecord(1200, map[int]string{176: "/dev/null"}),
		260: buildRecord(1200, map[int]string{8: "\x02\x01\x00\x00\x01", 176: "/Users/me/a.log\x00stale"}),
	}
	return libproc{
		pidInfo: func(_, flavor int, buffer []byte) int {
			if flavor == 9 {
				return copy(buffer, buildRecord(2352, map[int]string{152: "/Users/me/app", 1328: "/root"}))
			}
			copy(buffer, descriptors)
			return len(descriptors)
		},
		fdInfo:  func(_, fd, _ int, buffer []byte) int { return copy(buffer, files[fd]) },
		pidPath: func(_ int, buffer []byte) int { return copy(buffer, "/opt/codex") },
	}
}

func TestLibprocLayouts(t *testing.T) {
	library := newFakeLibproc()
	files, err := library.listOpenFiles(1, "/Users")
	if err != nil || !slices.Equal(files, []OpenFile{{260, "/Users/me/a.log"}}) {
		t.Errorf("open files = %v, %v", files, err)
	}
	_, offset, err := library.readFileInfo(1, 260)
	if err != nil || offset != 1<<32+258 {
		t.Errorf("offset = %d, %v", offset, err)
	}
	directory, err := library.readCwd(1)
	if err != nil || directory != "/Users/me/app" {
		t.Errorf("cwd = %q, %v", directory, err)
	}
	program, err := library.readExecutable(1)
	if err != nil || program != "/opt/codex" {
		t.Errorf("executable = %q, %v", program, err)
	}
}

func TestLibprocFailureIsNotAnEmptyFileList(t *testing.T) {
	noList := newFakeLibproc()
	noList.pidInfo = func(int, int, []byte) int { return 0 }
	noPaths := newFakeLibproc()
	noPaths.fdInfo = func(int, int, int, []byte) int { return 0 }
	for _, library := range []libproc{noList, noPaths} {
		_, err := library.listOpenFiles(1, "/")
		if !errors.Is(err, report.Unsupported) {
			t.Errorf("got %v", err)
		}
	}
}

func TestVerifyLayoutsRejectsShiftedFields(t *testing.T) {
	program, err := os.Executable()
	if err != nil {
		t.Fatal(err)
	}
	var descriptors strings.Builder
	for fd := range byte(100) {
		descriptors.Write([]byte{fd, 0, 0, 0, 1, 0, 0, 0})
	}
	for _, c := range []struct {
		offsetField, pathField, directoryField int
		expected                               error
	}{
		{8, 176, 152, nil},
		{16, 176, 152, report.Unsupported},
		{8, 184, 152, report.Unsupported},
		{8, 176, 160, report.Unsupported},
	} {
		library := libproc{
			pidInfo: func(_, flavor int, buffer []byte) int {
				if flavor == 9 {
					return copy(buffer, buildRecord(2352, map[int]string{c.directoryField: "."}))
				}
				copy(buffer, descriptors.String())
				return descriptors.Len()
			},
			fdInfo: func(_, _, _ int, buffer []byte) int {
				return copy(buffer, buildRecord(1200, map[int]string{c.offsetField: "\x07", c.pathField: program}))
			},
			pidPath: func(_ int, buffer []byte) int { return copy(buffer, program) },
		}
		err := library.verifyLayouts(program)
		if !errors.Is(err, c.expected) {
			t.Errorf("%+v: got %v", c, err)
		}
	}
}
