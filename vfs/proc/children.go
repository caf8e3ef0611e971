package proc

import "github.com/prometheus/procfs"

// HasChildren reports whether a child of the process is running. It reads every
// process, since not all kernels list children.
func HasChildren(pid int) bool {
	all, _ := procfs.AllProcs() // without /proc there are no known writers to ask about
	for _, p := range all {
		if s, err := p.Stat(); err == nil && s.PPID == pid && s.State != "Z" {
			return true
		}
	}
	return false
}
