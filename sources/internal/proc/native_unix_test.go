//go:build unix

package proc

import (
	"os"
	"path/filepath"
	"slices"
	"testing"
)

func TestOpenFilesOfCurrentProcess(t *testing.T) {
	directory, err := filepath.EvalSymlinks(t.TempDir())
	if err != nil {
		t.Fatal(err)
	}
	t.Chdir(directory)
	file, err := os.Create(filepath.Join(directory, "log"))
	if err != nil {
		t.Fatal(err)
	}
	defer file.Close()
	written, _ := file.WriteString("a line\n")

	system := Native("")
	fd := int(file.Fd())
	files, err := system.OpenFiles(os.Getpid(), directory)
	if !slices.Equal(files, []OpenFile{{fd, file.Name()}}) {
		t.Errorf("open files = %v, %v", files, err)
	}
	offset, err := system.Offset(os.Getpid(), fd)
	if offset != int64(written) {
		t.Errorf("offset = %d, %v", offset, err)
	}
	cwd, err := system.Cwd(os.Getpid())
	if cwd != directory {
		t.Errorf("cwd = %q, %v", cwd, err)
	}
}
