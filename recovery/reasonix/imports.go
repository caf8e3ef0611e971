package reasonix

import (
	"encoding/json"
	"fmt"
	"io/fs"
	"path"
	"slices"
	"strings"
	"time"
)

// extendImport adds to the latest import of a transcript, if it has one, the lines
// that it did not take in.
func (p *Plan) extendImport(fsys fs.FS, transcript string, source *Session, lines [][]byte) error {
	imported, ok := importOf(fsys, transcript)
	if !ok {
		return nil
	}
	s, err := Read(fsys, imported)
	if err != nil {
		return fmt.Errorf("the session into which Reasonix imported %s: %w", transcript, err)
	}
	defer s.Close()
	// Only the end of the path was compared, and the name may have been used again.
	if s.opening() != source.opening() {
		return nil
	}
	lines = slices.DeleteFunc(lines, func(text []byte) bool {
		m, ok := native(text)
		return ok && m.ID != "" && s.log.knows(m.ID)
	})
	return p.edit(fsys, imported, s.editor(s.Len(), nil), lines)
}

// opening returns the first thing that was said in a session.
func (s *Session) opening() string {
	for text, err := range s.Lines() {
		if m, ok := native(trimLine(text)); err == nil && ok && m.Role != roleSystem {
			return m.Content
		}
	}
	return ""
}

// importOf returns the sessions-v4 session that Reasonix last made of a transcript.
func importOf(fsys fs.FS, transcript string) (session string, ok bool) {
	var latest time.Time
	for _, pattern := range []string{".", framesRoot, "projects/*/" + framesRoot} {
		maps, _ := fs.Glob(fsys, path.Join(pattern, "migration-map.json")) // fails only for a bad pattern
		for _, name := range maps {
			var imports struct {
				Entries []struct {
					Source string    `json:"sourcePath"` // absolute
					Target string    `json:"targetId"`
					At     time.Time `json:"createdAt"`
				} `json:"entries"`
			}
			if data, err := readSmall(fsys, name, maxRecord); err != nil || json.Unmarshal(data, &imports) != nil {
				continue // Reasonix cannot follow it either
			}
			for _, entry := range imports.Entries {
				target := path.Join(path.Dir(name), entry.Target)
				if strings.HasSuffix(entry.Source, "/"+transcript) && entry.At.After(latest) && exists(fsys, LogOf(target)) {
					session, latest = target, entry.At
				}
			}
		}
	}
	return session, session != ""
}
