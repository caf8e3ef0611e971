package reasonix

import (
	"io/fs"
	"maps"
	"strings"
	"testing"
	"testing/fstest"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestAnEventLogReadsAsTheCheckpointThatReasonixWrote(t *testing.T) {
	for session, format := range map[string]Format{one: Schema1, two: Schema2} {
		files := samples(t)
		checkpoint := string(files[session].Data)
		files[session].Data = nil
		log := files[LogOf(session)]
		clean := string(log.Data)
		for _, text := range []string{
			clean, "\uFEFF" + clean, strings.ReplaceAll(clean, "\n", "\r\n\n"), strings.TrimSuffix(clean, "\n"), clean + clean[:40],
		} {
			log.Data = []byte(text)
			s, err := Read(files, session)
			require.NoError(t, err)
			var got strings.Builder
			_, err = s.WriteTo(&got)
			require.NoError(t, err)
			assert.Equal(t, format, s.Format)
			assert.Equal(t, checkpoint, got.String())
		}
	}
}

func TestFramesGiveTheWholeHistory(t *testing.T) {
	files := samples(t)
	texts := contents(t, files, four)
	require.Len(t, texts, 21)
	assert.Equal(t, "first", texts[2], "compaction takes nothing from the history")
	assert.Len(t, texts[11], 66026, "a payload in the content store")
	assert.Equal(t, texts, contents(t, files, four+".jsonl"))
	assert.Equal(t, texts, contents(t, files, frames))

	needed := PayloadsOf(files, four, section(files[frames].Data))
	require.NotEmpty(t, needed)
	files[needed[0]].Data[100]++
	_, err := Read(files, four)
	assert.ErrorIs(t, err, ErrPayloadLost)
}

func TestOnlyWholeCommitsCount(t *testing.T) {
	first, second := commitOf(t, 1, 1, "", "a"), commitOf(t, 1, 2, "", "b", "c")
	for cut := range second {
		assert.Equal(t, []string{"a"}, contents(t, frameFiles(first, second[:cut]), four))
	}
}

func TestEventsThatRewriteTheHistory(t *testing.T) {
	with := func(e event) []string {
		e.ID = "e"
		return contents(t, frameFiles(commitOf(t, 1, 1, "", "a", "b"), commitWith(t, 1, 3, "", e)), four)
	}
	assert.Equal(t, []string{"A", "b"}, with(event{Kind: kindUpsert, Payload: []byte(`{"message":{"id":"a","content":"A"}}`)}))
	assert.Equal(t, []string{"b"}, with(event{Kind: kindRetract, Payload: []byte(`{"messageIds":["a"]}`)}))
	assert.Equal(t, []string{"x", "y"}, with(event{Kind: kindReplace, Payload: []byte(`{"messages":[{"content":"x"},{"content":"y"}]}`)}))
	assert.Equal(t, []string{"a", "b"}, with(event{Kind: "future/hint", Optional: true}))
}

func TestSchema2Markers(t *testing.T) {
	message := func(id, head, parent string) string {
		return `"type":"message","id":"` + id + `","head":"` + head + `","parent":"` + parent + `","msgs":[` + said("user", id) + `]`
	}
	start := []string{message("a", "main", ""), message("b", "main", "a")}
	fork := `"type":"fork","head":"main","new_head":"f","from":"a"`
	patch := `"type":"patch","target":"a","msgs":[` + said("user", "patched") + `]`
	for want, records := range map[string][]string{
		"a":         {`"type":"rewind","head":"main","to":"a"`},
		"a c":       {fork, message("c", "f", "a")},
		"a b":       {fork, message("c", "f", "a"), `"type":"select","head":"main"`},
		"a b d":     {fork, message("d", "main", "b"), message("c", "f", "a"), `"type":"select","head":"f"`, `"type":"retire","head":"f"`},
		"patched b": {patch},
		"gone b":    {`"type":"redact","targets":{"a":[` + said("user", "gone") + `]}`, patch},
		"rules a b": {`"type":"system","head":"main","msgs":[` + said("system", "rules") + `]`},
		"a b e":     {`"type":"mess`, `"type":"compaction"`, message("e", "main", "b")},
		"orphan":    {message("orphan", "main", "rotated away")},
	} {
		log := `{"schema_version":2,` + strings.Join(append(start[:2:2], records...), "}\n"+`{"schema_version":2,`) + "}\n"
		assert.Equal(t, want, strings.Join(contents(t, filesOf(LogOf(two), log), two), " "))
	}
}

func TestAnotherProgramsEventsFileIsIgnored(t *testing.T) {
	for _, log := range []string{"", `{"type":"click"}` + "\n"} {
		files := filesOf(one, said("user", "bare")+"\n", LogOf(one), log)
		assert.False(t, HasLog(files, one))
		assert.Equal(t, []string{"bare"}, contents(t, files, one))
		_, err := PlanMessages(files, one, nil)
		assert.ErrorIs(t, err, ErrNoLog)
	}
	_, err := Read(filesOf(), one)
	assert.ErrorIs(t, err, fs.ErrNotExist)
}

func TestWhatIsUnknownIsLeftAlone(t *testing.T) {
	grown := func(name, more string) fstest.MapFS {
		files := samples(t)
		files[name].Data = append(files[name].Data, more...)
		return files
	}
	newer := samples(t)
	maps.Copy(newer, filesOf(four+"/manifest.json", `{"schemaVersion":5}`))
	for i, c := range []struct {
		session string
		files   fstest.MapFS
	}{
		{one, filesOf(LogOf(one), `{"schema_version":3,"type":"log"}`)},
		{one, grown(LogOf(one), `{"schema_version":1,"type":"splice"}`+"\n")},
		{one, grown(LogOf(one), `{"schema_version":2,"type":"log"}`+"\n")},
		{two, grown(LogOf(two), `{"schema_version":2,"type":"splice"}`+"\n")},
		{four, grown(frames, string(appendFrame(nil, []byte(`{"schemaVersion":5}`))))},
		{four, frameFiles(commitWith(t, 1, 1, "", event{ID: "e", Kind: "message/splice"}))},
		{four, newer},
	} {
		assert.True(t, HasLog(c.files, c.session), i)
		_, err := Read(c.files, c.session)
		assert.ErrorIs(t, err, ErrUnknownFormat, i)
		_, err = PlanMessages(c.files, c.session, nil)
		assert.ErrorIs(t, err, ErrUnknownFormat, i)
		_, err = PlanRepair(c.files, LogOf(c.session))
		assert.ErrorIs(t, err, ErrUnknownFormat, i)
	}
}

func TestHostileSizesAreRefused(t *testing.T) {
	_, err := Read(frameFiles([]byte("RX4F\xff\xff\xff\xff\xff\xff\xff\xff")), four)
	assert.ErrorContains(t, err, "a frame that claims 4294967295 bytes")

	bomb := appendFrame(nil, make([]byte, 8*maxFrame))
	copy(bomb[8:], "\x00\x00\x00\x10")
	_, err = Read(frameFiles(bomb), four)
	assert.ErrorIs(t, err, ErrDamaged)

	nested := `{"schema_version":1,"type":"replace","messages":[]}` + "\n" + `{"a":` + strings.Repeat("[", 1<<20) + "\n"
	_, err = Read(filesOf(LogOf(one), nested), one)
	assert.ErrorIs(t, err, ErrDamaged)

	outside := event{ID: "e", Kind: kindComplete, Object: &contentRef{Digest: "../../../etc/passwd"}}
	_, err = Read(frameFiles(commitWith(t, 1, 1, "", outside)), four)
	assert.ErrorIs(t, err, ErrDamaged)
}
