package reasonix

import (
	"bytes"
	"slices"
	"strings"
	"testing"
	"testing/fstest"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"
)

// repair mends a file, and checks that a second repair finds nothing.
func repair(t testing.TB, files fstest.MapFS, name string) Plan {
	t.Helper()
	plan, err := PlanRepair(files, name)
	require.NoError(t, err)
	carryOut(t, files, plan)
	again, err := PlanRepair(files, name)
	require.NoError(t, err)
	require.Empty(t, again.Changes)
	return plan
}

func TestSoundFilesNeedNoRepair(t *testing.T) {
	files := samples(t)
	for _, name := range []string{one, LogOf(one), LogOf(two), frames} {
		assert.Empty(t, repair(t, files, name).Changes, name)
	}
}

func TestStrayBytesAreCutFromARealLog(t *testing.T) {
	files := samples(t)
	sound := files[frames].Data
	files[frames].Data = append(slices.Clone(sound), said("user", "appended by a script")+"\n"...)
	_, err := Read(files, four)
	require.ErrorIs(t, err, ErrDamaged)
	assert.Contains(t, repair(t, files, frames).Damage, "stray bytes at byte")
	assert.Equal(t, sound, files[frames].Data)
	assert.False(t, exists(files, four+"/events.offset-index.json"))
}

func TestTwoWritersKeepTheirTurnsHoweverTheirFramesMix(t *testing.T) {
	split := func(commits ...[]byte) (parts [][]byte) {
		for log := bytes.Join(commits, nil); len(log) > 0; {
			f, err := readFrame(section(log), 0)
			require.NoError(t, err)
			parts, log = append(parts, log[:f.size]), log[f.size:]
		}
		return parts
	}
	rapid.Check(t, func(rt *rapid.T) {
		generation := rapid.Uint64Range(2, 3).Draw(rt, "generation")
		writers := [][][]byte{
			split(commitOf(t, 2, 2, "A", "a1", "a2"), commitOf(t, 2, 4, "A", "a3")),
			split(commitOf(t, generation, 2, "B", "b1", "b2"), commitOf(t, generation, 4, "B", "b3")),
			{[]byte("stray RX4F bytes\n"), commitOf(t, 4, 9, "", "torn")[:40]},
		}
		log := commitOf(t, 1, 1, "", "start")
		for len(writers) > 0 {
			i := rapid.IntRange(0, len(writers)-1).Draw(rt, "writer")
			log, writers[i] = append(log, writers[i][0]...), writers[i][1:]
			writers = slices.DeleteFunc(writers, func(rest [][]byte) bool { return len(rest) == 0 })
		}
		files := frameFiles(log)
		repair(t, files, frames)
		require.Contains(rt, []string{"start a1 a2 a3 b1 b2 b3", "start b1 b2 b3 a1 a2 a3"}, strings.Join(contents(t, files, four), " "))
	})
}

func TestALogWithNothingWholeIsNotEmptied(t *testing.T) {
	_, err := PlanRepair(filesOf(frames, "nothing here is a frame"), frames)
	assert.ErrorIs(t, err, ErrBeyondRepair)
}

func TestSchema1IsReadPastTheDamage(t *testing.T) {
	record := func(text string) string {
		return `{"schema_version":1,"type":"append","message_index":3,"messages":[` + said("user", text) + "]}\n"
	}
	files := samples(t)
	before := contents(t, files, one)
	log := files[LogOf(one)]
	log.Data = append(log.Data, record("a")+"{torn\n"+record("b")...)
	repair(t, files, LogOf(one))
	assert.Equal(t, append(before, "a", "b"), contents(t, files, one))
}

func TestTranscriptLines(t *testing.T) {
	a, b := said("user", "a"), said("assistant", `b "}{\`)
	for name, c := range map[string]struct{ damaged, mended string }{
		"torn":            {a + "\n" + b[:20] + "\n" + b + "\n", a + "\n" + b + "\n"},
		"torn at the end": {a + "\r\n" + b[:20], a + "\r\n"},
		"fused":           {a + b + "\n", a + "\n" + b + "\n"},
		"torn and fused":  {a + b[:25] + b + a + "\n", a + "\n" + b + "\n" + a + "\n"},
		"NULs":            {a + "\n\x00\x00\x00" + b + "\x00\n\x00\x00", a + "\n" + b + "\n"},
		"inner object":    {a + "\n" + `{"role":"assistant","tool_calls":[{"id":"c"}` + "\n", a + "\n"},
		"cut in two":      {b[:20] + a + "\n" + b[20:] + "\n", a + "\n"},
		"no conversation": {`{"n":1}` + "\ntext\n", `{"n":1}` + "\ntext\n"},
		"indented":        {a + "\n{\n \"role\": \"user\"\n}\n", a + "\n{\n \"role\": \"user\"\n}\n"},
		"untidy":          {"\uFEFF" + a + "\r\n\n" + b, "\uFEFF" + a + "\r\n\n" + b},
	} {
		files := filesOf(one, c.damaged)
		repair(t, files, one)
		assert.Equal(t, c.mended, string(files[one].Data), name)
	}
}
