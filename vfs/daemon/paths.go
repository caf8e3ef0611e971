package daemon

import (
	"os"
	"path/filepath"
	"strings"

	"al.essio.dev/pkg/shellescape"
)

// Resolve makes path absolute and follows its symbolic links as far as it
// exists: the rest may be deleted, not yet made, or under a dead mount.
func Resolve(path string) (string, error) {
	path, err := filepath.Abs(path)
	if err != nil {
		return "", err
	}
	return followLinks(path), nil
}

func followLinks(path string) string {
	if resolved, err := filepath.EvalSymlinks(path); err == nil || path == "/" {
		return resolved
	}
	dir := followLinks(filepath.Dir(path))
	path = filepath.Join(dir, filepath.Base(path))
	// A link to a dead mount cannot be evaluated, but can be read.
	target, err := os.Readlink(path)
	if err != nil {
		return path
	}
	if !filepath.IsAbs(target) {
		target = filepath.Join(dir, target)
	}
	return filepath.Clean(target)
}

// within reports whether path is dir or lies below it.
func within(dir, path string) bool {
	return path == dir || strings.HasPrefix(path, strings.TrimSuffix(dir, "/")+"/")
}

// relative returns path, which is within dir, as package api takes it.
func relative(dir, path string) string {
	return strings.TrimPrefix(strings.TrimPrefix(path, dir), "/")
}

// Quote makes word safe to paste into a shell, for the commands that messages suggest.
func Quote(word string) string { return shellescape.Quote(word) }
