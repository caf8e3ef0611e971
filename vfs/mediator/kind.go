package mediator

import (
	"path"
	"strings"

	"github.com/bmatcuk/doublestar/v4"

	"reasonix-mount/recovery/reasonix"
)

// kind says how writes to a name are treated.
type kind uint8

const (
	kindPlain      kind = iota // exact POSIX
	kindLog                    // plain, with history: a session log of Reasonix
	kindDocument               // merged by key
	kindTranscript             // merged by message
)

func (k kind) merged() bool    { return k >= kindDocument }
func (k kind) versioned() bool { return k >= kindLog }

// kindOf returns the strongest kind among the names of f.
func (m *Mediator) kindOf(f *file) (k kind) {
	if !f.IsRegular() {
		return kindPlain
	}
	for _, link := range f.Links {
		k = max(k, m.kindAt(m.files[link.Parent], link.Name))
	}
	return k
}

// kindAt returns the kind of a regular file with this name.
func (m *Mediator) kindAt(dir *file, name string) kind {
	k := kindTranscript
	switch strings.ToLower(path.Ext(name)) {
	case ".jsonl", ".ndjson":
	case ".json":
		if k = kindDocument; isSidecar(dir, name) {
			return kindPlain
		}
	case ".frames":
		k = kindPlain
	default:
		return kindPlain
	}
	p := m.pathIn(dir, name)
	switch rooted := m.rootName + "/" + p; {
	case reasonix.IsSessionLog(rooted):
		return kindLog
	case reasonix.Owned(rooted), m.setPlain(p, name):
		return kindPlain
	}
	return k
}

// isSidecar reports whether name is S.anything beside S.jsonl.
func isSidecar(dir *file, name string) bool {
	for end := len(name); ; {
		if end = strings.LastIndexByte(name[:end], '.'); end <= 0 {
			return false
		}
		if dir.child(name[:end]+".jsonl") != nil {
			return true
		}
	}
}

// setPlain reports whether the user's settings keep a file from being merged.
func (m *Mediator) setPlain(p, name string) bool {
	for _, glob := range m.options.Settings.Plain {
		if doublestar.MatchUnvalidated(glob, p) || doublestar.MatchUnvalidated(glob, name) {
			return true
		}
	}
	return false
}
