package reasonix

import (
	"crypto/sha256"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestOwned(t *testing.T) {
	for p, want := range map[string]bool{
		"r/s.jsonl": false, "r/settings.json": false, "r/events.jsonl": false, "r/.events.jsonl": false, "r/sessions-v4": false,
		".reasonix/settings.json": true, ".reasonix/sessions/index.json": false, "sessions/.titles.json": true,
		"r/s.events.jsonl": true, "r/s.jsonl.lease.json": true, "r/s.turns.jsonl": true, "r/s.ckpt/1/a.json": true,
		"sessions-v4/id/manifest.json": true, "r/projects/p/sessions-v4/id/legacy/s.jsonl": true, "r/.trash/s.jsonl/s.jsonl": true,
	} {
		assert.Equal(t, want, Owned(p), p)
	}
}

func TestArchived(t *testing.T) {
	assert.True(t, Archived("r/sessions/.trash/s.jsonl/s.events.jsonl"))
	assert.True(t, Archived("r/sessions-v4/id/legacy/s.events.jsonl"))
	assert.False(t, Archived("r/sessions-v4/id/events.frames"))
	assert.False(t, Archived("r/sessions/subagents/s.jsonl"))
}

func TestEverySidecarLeadsBackToItsSession(t *testing.T) {
	for _, name := range SidecarsOf("d/a.b.jsonl") {
		session, ok := SessionOf(name)
		assert.True(t, ok, name)
		assert.Equal(t, "d/a.b.jsonl", session, name)
	}
	_, ok := SessionOf("d/a.jsonl")
	assert.False(t, ok)
}

func TestLogsLocksAndCaches(t *testing.T) {
	for _, session := range everyFormat {
		back, ok := SessionOfLog(LogOf(session))
		assert.True(t, ok)
		assert.Equal(t, session, back)
		assert.False(t, IsCache(LogOf(session)) || IsLock(LogOf(session)))
		for _, name := range CachesOf(session) {
			assert.True(t, IsCache(name), name)
		}
	}
	assert.Equal(t, []string{"sessions-v4/.id.ownership.lock", "sessions-v4/id/writer.lock"}, LocksOf(four))
	assert.Equal(t, []string{"sessions/one.jsonl.lease.lock", "sessions/one.jsonl.lock"}, LocksOf(one))
}

func TestSourceOf(t *testing.T) {
	const mark, group = "-recovery-0123456789abcdef", "-0123456789ab"
	long, uuid := strings.Repeat("x", 100), "1f0c5c1e-8a6b-4c3d-9e2f-aabbccddeeff"
	sum := sha256.Sum256([]byte(long))
	files := filesOf(
		"d/s.jsonl", "", "d/"+uuid+".jsonl", "", "d/"+long+".jsonl", "", "d/"+long+"y.jsonl", "", "d/named.jsonl", "",
		"d/other"+mark+".jsonl.meta", `{"parent_id":"mid`+mark+`"}`, "d/mid"+mark+".jsonl.meta", `{"parent_id":"named"}`,
		"d/loop"+mark+".jsonl.meta", `{"parent_id":"loop`+mark+`"}`, "d/out"+mark+".jsonl.meta", `{"parent_id":"../d/s"}`,
	)
	for stem, want := range map[string]string{
		"s" + mark: "s", "s" + mark + group: "s", "s" + group + group + mark: "s", "s" + mark + mark: "s",
		"gone" + group + mark: "gone", uuid + mark: uuid, uuid + group + mark: uuid,
		fmt.Sprintf("%s-%x%s", long[:80], sum[:6], mark): long,
		"other" + mark: "named", "loop" + mark: "loop", "out" + mark: "out",
	} {
		source, ok := SourceOf(files, "d/"+stem+".jsonl")
		assert.True(t, ok, stem)
		assert.Equal(t, "d/"+want+".jsonl", source, stem)
	}
	for _, name := range []string{"s.jsonl", mark + ".jsonl", "s" + mark + "0.jsonl", "s" + mark + ".events.jsonl", "s-recovery-notes.jsonl"} {
		_, ok := ParseCopyName(name)
		assert.False(t, ok, name)
	}
}

func TestMissed(t *testing.T) {
	root := t.TempDir()
	for _, dir := range []string{"sessions/a", "sessions-v4", "projects/p/sessions-v4/id"} {
		require.NoError(t, os.MkdirAll(filepath.Join(root, dir), 0o700))
	}
	cover, missed := Missed(filepath.Join(root, "sessions"))
	assert.Equal(t, root, cover)
	assert.Equal(t, []string{filepath.Join(root, "projects/p/sessions-v4")}, missed)
	_, missed = Missed(root)
	assert.Empty(t, missed)
}

func TestStateRoot(t *testing.T) {
	t.Setenv("REASONIX_STATE_HOME", "")
	t.Setenv("REASONIX_HOME", "")
	for _, step := range [][3]string{{"HOME", "/h", "/h/.reasonix"}, {"REASONIX_HOME", "/r", "/r"}, {"REASONIX_STATE_HOME", "/s", "/s"}} {
		t.Setenv(step[0], step[1])
		root, err := StateRoot()
		require.NoError(t, err)
		assert.Equal(t, step[2], root)
	}
}
