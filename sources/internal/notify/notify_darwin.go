package notify

import (
	"strings"

	"golang.org/x/sys/unix"

	"agentsview/sources/internal/disk"
)

// estimateCost returns the number of descriptors that kqueue needs for path, and whether its file system reports every change.
func estimateCost(path string) (cost int, sendsEvents bool) {
	var fileSystem unix.Statfs_t
	err := unix.Statfs(path, &fileSystem)
	isFUSE := strings.Contains(unix.ByteSliceToString(fileSystem.Fstypename[:]), "fuse")
	if err != nil || fileSystem.Flags&unix.MNT_LOCAL == 0 || isFUSE {
		return 0, false
	}
	names, err := disk.ListNames(path)
	return 1 + len(names), err == nil || disk.IsNotExist(err) // ENOTDIR for a file
}
