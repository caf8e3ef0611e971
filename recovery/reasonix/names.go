package reasonix

import (
	"path"
	"slices"
	"strings"
)

const (
	transcriptExt = ".jsonl"
	eventLogExt   = ".events.jsonl"
	metaExt       = ".jsonl.meta"
	lockExt       = ".jsonl.lock"
	leaseExt      = ".jsonl.lease.lock"
	leaseInfoExt  = ".jsonl.lease.json"
	eventIndexExt = ".event-index.json"
	pageIndexExt  = ".display-index.json"
	contextExt    = ".context.json"

	stateDir     = ".reasonix"
	sessionsDir  = "sessions"
	framesRoot   = "sessions-v4"
	stagedExt    = ".staged"
	framesName   = "events.frames"
	manifestName = "manifest.json"
	contentDir   = ".content-v1"
	trashDir     = ".trash"
)

// sidecarFiles follow the stem of a session. One that ends in another comes first.
var sidecarFiles = []string{
	eventLogExt, metaExt, lockExt, leaseExt, leaseInfoExt, eventIndexExt, pageIndexExt, contextExt,
	".events.jsonl.damaged", ".events.jsonl.rotating", ".turns.jsonl", ".turns.jsonl.damaged",
	".conflicts.jsonl", ".guardian.jsonl", ".wire.jsonl", ".adjudication.jsonl", ".execution.jsonl",
	".superseded.jsonl.bak", ".recovery.json", ".pinned-context.json", ".goal-state.json",
	".telemetry.json", ".meta.json", ".cleanup-pending.json", ".transcript-projection.json", ".acp.json",
}

// sidecarDirs follow the stem of a session too, and hold only Reasonix's files.
var sidecarDirs = []string{".ckpt", ".jobs", ".inbox", ".outputs"}

// stateFiles are the documents that are known as Reasonix's whatever its state root is called.
var stateFiles = []string{
	".titles.json", ".session-titles.json", ".display.json", ".planner-display.json", "migration-map.json",
	"desktop-projects.json", "desktop-tabs.json", "desktop-window.json", "desktop-zoom.json", "desktop-theme-state.json",
	"plugin-packages.json", "mcp-activation.json", "mcp-security.json", "metrics-pending.json", "crash-pending.json",
}

// What Reasonix derives from a frame log: files in the session's directory, and
// directories beside it that have an entry for each session.
var (
	frameCacheFiles = []string{"events.offset-index.json", "storage.identity.json"}
	frameCacheDirs  = []string{".query-cache", ".recovery-cache"}
)

// Owned reports whether the file at p is Reasonix's own, and so is never merged.
// The mount's root may itself be such a directory, so p starts with its base name.
func Owned(p string) bool {
	inState := false // below the state root, and not where other agents keep sessions
	for {
		name, rest, more := strings.Cut(p, "/")
		if !more {
			_, ok := cutAnySuffix(name, sidecarFiles)
			return ok || (strings.HasSuffix(name, ".json") && (inState || slices.Contains(stateFiles, name)))
		}
		if _, ok := cutAnySuffix(name, sidecarDirs); ok || name == framesRoot || name == trashDir {
			return true
		}
		inState, p = name == stateDir || (inState && name != sessionsDir), rest
	}
}

// Archived reports whether the session file at p is no live session's, but a copy
// that Reasonix keeps: in its trash, or inside the session that imported it.
func Archived(p string) bool {
	dirs := strings.Split(path.Dir(p), "/")
	inFrames := slices.Index(dirs, framesRoot)
	return slices.Contains(dirs, trashDir) || inFrames >= 0 && len(dirs) > inFrames+2
}

// SessionOf returns the transcript that a sidecar file or directory belongs to.
// It takes a name or a path, and answers in kind.
func SessionOf(name string) (transcript string, ok bool) {
	stem, ok := cutAnySuffix(name, sidecarFiles)
	if !ok {
		stem, ok = cutAnySuffix(name, sidecarDirs)
	}
	if !ok {
		return "", false
	}
	return stem + transcriptExt, true
}

// SidecarsOf lists every file and directory that may stand beside a transcript.
func SidecarsOf(transcript string) []string {
	names := slices.Concat(sidecarFiles, sidecarDirs)
	for i, suffix := range names {
		names[i] = sidecar(transcript, suffix)
	}
	return names
}

// IsSessionLog reports whether p is an event log or a frame log: a plain file
// that holds a conversation, and so has history.
func IsSessionLog(p string) bool {
	_, ok := SessionOfLog(p)
	return ok
}

// SessionOfLog returns the session whose log is at p.
func SessionOfLog(p string) (session string, ok bool) {
	if stem, ok := cutSuffix(p, eventLogExt); ok {
		return stem + transcriptExt, true
	}
	if dir, ok := strings.CutSuffix(p, "/"+framesName); ok {
		return dir, true
	}
	return "", false
}

// LogOf returns where a session keeps its log, if it has one.
func LogOf(session string) string {
	if isTranscript(session) {
		return EventLogOf(session)
	}
	return path.Join(session, framesName)
}

// EventLogOf returns the name of a transcript's event log.
func EventLogOf(transcript string) string { return sidecar(transcript, eventLogExt) }

// MetaOf returns the name of the sidecar that says where a transcript came from.
func MetaOf(transcript string) string { return sidecar(transcript, metaExt) }

// LeaseOf returns the file that Reasonix keeps locked while it has the session open.
func LeaseOf(session string) string {
	if isTranscript(session) {
		return sidecar(session, leaseExt)
	}
	return path.Join(path.Dir(session), "."+path.Base(session)+".ownership.lock")
}

// LocksOf returns the files to flock, in order, before changing a session: the
// lease, and the one that Reasonix locks to write.
func LocksOf(session string) []string {
	if isTranscript(session) {
		return []string{LeaseOf(session), sidecar(session, lockExt)}
	}
	return []string{LeaseOf(session), path.Join(session, "writer.lock")}
}

// IsLock reports whether p is one of Reasonix's lock or lease files, which mean
// nothing once their holder is gone.
func IsLock(p string) bool {
	return strings.HasSuffix(p, ".lock") || strings.HasSuffix(p, leaseInfoExt)
}

// MarksDeletion reports whether p tells Reasonix to delete the session beside it.
func MarksDeletion(p string) bool { return strings.HasSuffix(p, ".cleanup-pending.json") }

// IsCache reports whether Reasonix builds the file at p again when it is missing,
// or needs it only while it appends to a log.
func IsCache(p string) bool {
	if _, ok := cutAnySuffix(p, []string{eventIndexExt, pageIndexExt, stagedExt}); ok {
		return true
	}
	for name := range strings.SplitSeq(p, "/") {
		if slices.Contains(frameCacheDirs, name) || slices.Contains(frameCacheFiles, name) {
			return true
		}
	}
	return false
}

// CachesOf lists the files and directories that describe a session's log, and
// would contradict it if it changed other than by growing.
func CachesOf(session string) []string {
	if isTranscript(session) {
		return []string{sidecar(session, eventIndexExt), sidecar(session, pageIndexExt)}
	}
	var caches []string
	for _, name := range frameCacheFiles {
		caches = append(caches, path.Join(session, name))
	}
	for _, dir := range frameCacheDirs {
		caches = append(caches, path.Join(path.Dir(session), dir, path.Base(session)))
	}
	return caches
}

func isTranscript(session string) bool { return strings.HasSuffix(session, transcriptExt) }

func sidecar(transcript, suffix string) string {
	return strings.TrimSuffix(transcript, transcriptExt) + suffix
}

// cutSuffix cuts a suffix that leaves a stem: ".events.jsonl" alone is no sidecar.
func cutSuffix(p, suffix string) (stem string, ok bool) {
	stem, ok = strings.CutSuffix(p, suffix)
	return stem, ok && stem != "" && stem[len(stem)-1] != '/'
}

func cutAnySuffix(p string, suffixes []string) (stem string, ok bool) {
	for _, suffix := range suffixes {
		if stem, ok := cutSuffix(p, suffix); ok {
			return stem, true
		}
	}
	return "", false
}
