package recovery

import (
	"path"
	"strings"
	"unicode/utf8"

	"reasonix-mount/recovery/reasonix"
)

const (
	copyMark      = "-recovery-"
	transcriptExt = ".jsonl"
	fragmentExt   = ".fragment"
	// maxStem leaves room in a name for the mark, the id and a sidecar's ending.
	maxStem = 200
	maxExt  = 16
)

// CopyOf returns the copy that a name stands for: itself, or the one whose
// sidecar it is. It costs next to nothing for other names.
func CopyOf(name string) (string, bool) {
	if !strings.Contains(name, copyMark) {
		return "", false
	}
	if transcript, ok := reasonix.SessionOf(name); ok {
		name = transcript
	}
	_, ok := reasonix.ParseCopyName(strings.TrimSuffix(name, path.Ext(name)) + transcriptExt)
	return name, ok
}

func isTranscript(name string) bool { return strings.HasSuffix(name, transcriptExt) }

// holdsLines reports whether the source's copies are transcripts.
func holdsLines(source string) bool {
	source = strings.ToLower(source)
	return isTranscript(source) || strings.HasSuffix(source, ".ndjson")
}

// copyName names a file that holds something of source.
func copyName(source, id, ext string) string {
	stem := Stem(source)
	if stem == "" {
		stem = source
	}
	for len(stem) > maxStem {
		_, size := utf8.DecodeLastRuneInString(stem)
		stem = stem[:len(stem)-size]
	}
	return stem + copyMark + id + ext
}

// otherSources returns the files, apart from a ".jsonl", that the mount may
// have made a copy of this name for.
func otherSources(name string) []string {
	ext := path.Ext(name)
	parsed, ok := reasonix.ParseCopyName(strings.TrimSuffix(name, ext) + transcriptExt)
	if !ok {
		return nil
	}
	if ext == transcriptExt {
		ext = ".ndjson"
	}
	return []string{parsed.Stem + ext}
}

func newCopyName(source string) string {
	ext := path.Ext(source)
	if holdsLines(source) {
		ext = transcriptExt
	} else if len(ext) > maxExt {
		ext = ""
	}
	return copyName(source, newID(), ext)
}

func isDocument(name string) bool { return strings.EqualFold(path.Ext(name), ".json") }
