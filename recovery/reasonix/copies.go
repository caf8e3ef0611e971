package reasonix

import (
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"io/fs"
	"path"
	"slices"
	"strings"
)

const (
	copyMark   = "-recovery-"
	copyIDLen  = 16 // hex digits after copyMark
	groupLen   = 12 // hex digits that stand for a parent's whole stem
	maxStemLen = 80 // bytes of a parent's stem that a copy's name keeps

	maxMetaSize = 1 << 20
)

// CopyName is the name of a recovery copy, taken apart:
//
//	Stem [-12hex]... -recovery- ID [-12hex] .jsonl
//
// Reasonix adds a group of 12 digits when it copies a copy, and when it cuts a
// long stem short. A stem of the user's may end in such digits too (a UUID
// does), so the name alone does not settle the source: see [SourceOf].
type CopyName struct {
	Stem string // all before the first "-recovery-<ID>", groups included
	ID   string // the 16 digits of the last one
}

// ParseCopyName reports whether name, which may be a path, is a recovery copy's
// transcript. For a sidecar's name, call [SessionOf] first.
func ParseCopyName(name string) (CopyName, bool) {
	stem, ok := strings.CutSuffix(name, transcriptExt)
	if !ok {
		return CopyName{}, false
	}
	stem, id, ok := cutCopyMark(stem)
	if !ok {
		return CopyName{}, false
	}
	// The first releases to make copies piled the marks up.
	for outer, _, more := cutCopyMark(stem); more; outer, _, more = cutCopyMark(stem) {
		stem = outer
	}
	return CopyName{Stem: stem, ID: id}, true
}

// Sources lists the transcripts that the name may be a copy of, the longest
// first. The last one has no groups left.
func (c CopyName) Sources() []string {
	var sources []string
	for stem, more := c.Stem, true; more; stem, more = cutGroup(stem) {
		sources = append(sources, stem+transcriptExt)
	}
	return sources
}

// SourceOf returns the first source of the recovery copy at p: the transcript
// that is no copy itself, and that all copies of copies count toward. It may be
// gone; copies of one source still get one answer.
func SourceOf(fsys fs.FS, p string) (source string, ok bool) {
	name, ok := ParseCopyName(p)
	if !ok {
		return "", false
	}
	if parent, ok := recordedSource(fsys, p); ok {
		return parent, true
	}
	sources := name.Sources()
	for _, source := range sources {
		if exists(fsys, source) || exists(fsys, EventLogOf(source)) {
			return source, true
		}
	}
	if source, ok := longSource(fsys, sources); ok {
		return source, true
	}
	return sources[len(sources)-1], true
}

// recordedSource follows parent_id from meta to meta, as far as they last.
func recordedSource(fsys fs.FS, p string) (string, bool) {
	const maxHops = 8 // past these the names tell as much, for less reading
	for range maxHops {
		var meta struct {
			Parent string `json:"parent_id"`
		}
		data, err := readSmall(fsys, MetaOf(p), maxMetaSize)
		if err != nil || json.Unmarshal(data, &meta) != nil || meta.Parent == "" || strings.Contains(meta.Parent, "/") {
			return "", false
		}
		p = path.Join(path.Dir(p), meta.Parent+transcriptExt)
		if _, isCopy := ParseCopyName(p); !isCopy {
			return p, exists(fsys, p)
		}
	}
	return "", false
}

// longSource finds the transcript whose stem was cut short to name a copy.
func longSource(fsys fs.FS, sources []string) (string, bool) {
	dir, shortest := path.Split(strings.TrimSuffix(sources[len(sources)-1], transcriptExt))
	if len(sources) == 1 || len(path.Base(sources[0])) < maxStemLen {
		return "", false
	}
	entries, _ := fs.ReadDir(fsys, path.Clean(dir)) // unreadable: the name's own answer stands
	var byPrefix []string
	for _, entry := range entries {
		stem, ok := strings.CutSuffix(entry.Name(), transcriptExt)
		if _, isCopy := ParseCopyName(entry.Name()); !ok || isCopy || Owned(entry.Name()) ||
			len(stem) <= maxStemLen || !strings.HasPrefix(stem, shortest) {
			continue
		}
		sum := sha256.Sum256([]byte(stem))
		group := "-" + hex.EncodeToString(sum[:groupLen/2]) + transcriptExt
		if slices.ContainsFunc(sources, func(s string) bool { return strings.HasSuffix(s, group) }) {
			return dir + entry.Name(), true
		}
		byPrefix = append(byPrefix, dir+entry.Name())
	}
	// A copy of a copy has lost the digits that stood for the first stem.
	if len(byPrefix) == 1 {
		return byPrefix[0], true
	}
	return "", false
}

func cutCopyMark(stem string) (before, id string, ok bool) {
	if outer, ok := cutGroup(stem); ok {
		stem = outer
	}
	rest, ok := cutHex(stem, copyIDLen)
	if !ok {
		return "", "", false
	}
	before, ok = cutSuffix(rest, copyMark)
	return before, stem[len(rest):], ok
}

func cutGroup(stem string) (string, bool) {
	rest, ok := cutHex(stem, groupLen)
	if !ok {
		return "", false
	}
	return cutSuffix(rest, "-")
}

func cutHex(s string, digits int) (string, bool) {
	at := len(s) - digits
	if at < 0 || strings.Trim(s[at:], "0123456789abcdef") != "" {
		return "", false
	}
	return s[:at], true
}
