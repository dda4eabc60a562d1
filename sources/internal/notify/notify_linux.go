package notify

import "golang.org/x/sys/unix"

// estimateCost returns the number of inotify watches for path, and whether its file system reports every change.
func estimateCost(path string) (cost int, sendsEvents bool) {
	var fileSystem unix.Statfs_t
	err := unix.Statfs(path, &fileSystem)
	return 1, err == nil && isLocal(uint32(fileSystem.Type))
}

// isLocal reports whether only this kernel writes to a file system of this type. An unknown type may be shared.
func isLocal(fileSystemType uint32) bool {
	const zfsMagic = 0x2fc12fc1
	switch fileSystemType {
	case unix.EXT4_SUPER_MAGIC, unix.XFS_SUPER_MAGIC, unix.BTRFS_SUPER_MAGIC, unix.F2FS_SUPER_MAGIC, unix.BCACHEFS_SUPER_MAGIC,
		unix.TMPFS_MAGIC, unix.OVERLAYFS_SUPER_MAGIC, unix.ECRYPTFS_SUPER_MAGIC, zfsMagic:
		return true
	}
	return false
}
