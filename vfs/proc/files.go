package proc

import (
	"slices"
	"strconv"

	"github.com/prometheus/procfs"
)

// HasLetGoOf reports whether the process runs, and certainly has neither a
// descriptor nor a mapping of a file with this inode number, on any filesystem.
func (id ID) HasLetGoOf(inode uint64) bool {
	p, err := procfs.NewProc(id.PID)
	if err != nil {
		return false
	}
	descriptors, err := p.FileDescriptorsInfo()
	number := strconv.FormatUint(inode, 10)
	if err != nil || slices.ContainsFunc(descriptors, func(d procfs.ProcFDInfo) bool { return d.Ino == number || d.Ino == "" }) {
		return false
	}
	mappings, err := p.ProcMaps()
	return err == nil && !slices.ContainsFunc(mappings, func(m *procfs.ProcMap) bool { return m.Inode == inode }) && id.Alive()
}
