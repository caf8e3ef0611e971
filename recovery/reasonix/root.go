package reasonix

import (
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
)

// StateRoot returns the directory under which Reasonix keeps all its sessions.
func StateRoot() (string, error) {
	for _, name := range []string{"REASONIX_STATE_HOME", "REASONIX_HOME"} {
		if dir := os.Getenv(name); dir != "" {
			return filepath.Abs(dir)
		}
	}
	home, err := os.UserHomeDir()
	if err != nil {
		return "", fmt.Errorf("find Reasonix's state root (name a directory instead): %w", err)
	}
	return filepath.Join(home, stateDir), nil
}

// Missed lists the directories of sessions that a mount on the absolute path dir
// leaves out, with the state root that covers them all. It lists none unless dir
// is one of a state root's own session directories.
func Missed(dir string) (root string, missed []string) {
	if name := filepath.Base(dir); name != sessionsDir && name != framesRoot {
		return "", nil
	}
	root = filepath.Dir(dir)
	if projects := filepath.Dir(root); filepath.Base(projects) == "projects" {
		root = filepath.Dir(projects)
	}
	fsys := os.DirFS(root)
	for _, pattern := range []string{sessionsDir, framesRoot, "projects/*/" + sessionsDir, "projects/*/" + framesRoot} {
		matches, _ := fs.Glob(fsys, pattern) // fails only for a bad pattern
		for _, match := range matches {
			other := filepath.Join(root, match)
			if other == dir {
				continue // may be a dead mount, which must not be touched
			}
			if entries, _ := fs.ReadDir(fsys, match); len(entries) > 0 {
				missed = append(missed, other)
			}
		}
	}
	return root, missed
}
