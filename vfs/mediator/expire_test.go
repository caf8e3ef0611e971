package mediator

import (
	"fmt"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/require"

	"reasonix-mount/store"
	"reasonix-mount/vfs/api"
)

// day is short, since the store's timers tick through all the time that passes.
const day = time.Second

var monthLimits = api.Settings{ThrottleWindow: day, MaxCopies: 3, Retention: 30 * day, StallTimeout: time.Hour}

func (r *copyRig) age(d time.Duration) {
	time.Sleep(d)
	require.NoError(r.t, r.expire(time.Now()))
}

func (r *copyRig) revisions(name string) (revisions []uint64) {
	log, err := r.Log(r.t.Context(), api.LogRequest{Path: name})
	require.NoError(r.t, err)
	require.Len(r.t, log.Items, log.Total)
	for _, item := range log.Items {
		revisions = append(revisions, item.Revision)
	}
	return revisions
}

func (r *copyRig) show(name string, revision uint64) string {
	part, err := r.ReadVersion(r.t.Context(), api.ReadRequest{Version: api.Version{Path: name, Revision: revision}})
	require.NoError(r.t, err)
	return string(part.Data)
}

func countRecords[T any](r *copyRig, table store.Table[T]) (count int) {
	require.NoError(r.t, table.Scan(r.store, "", func(store.Key, T) error {
		count++
		return nil
	}))
	return count
}

func TestVersionsExpireByWhenTheyWereReplaced(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		r := newCopyRig(t, monthLimits)
		a, b, c := turnAbout("a"), turnAbout("b"), turnAbout("c")
		r.write("s.jsonl", a)
		r.age(100 * day)
		r.write("s.jsonl", a+b)
		r.age(10 * day)
		r.write("s.jsonl", c)

		r.age(19 * day)
		require.Equal(t, []uint64{3, 2, 1}, r.revisions("s.jsonl"))
		r.restart()
		r.age(day)
		require.Equal(t, []uint64{3, 2}, r.revisions("s.jsonl"))
		require.Equal(t, a+b, r.show("s.jsonl", 2), "the rest of the run stays")
		_, err := r.Restore(t.Context(), api.RestoreRequest{Version: api.Version{Path: "s.jsonl", Revision: 1}})
		require.ErrorIs(t, err, api.ErrNotFound)

		r.age(100 * day)
		require.Equal(t, []uint64{3}, r.revisions("s.jsonl"))
		require.Equal(t, c, r.show("s.jsonl", 3))
		require.Zero(t, countRecords(r, store.Runs))
	})
}

func TestTrashExpiresByWhenItWasDeleted(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		r := newCopyRig(t, monthLimits)
		for _, name := range []string{"first.jsonl", "second.jsonl"} {
			r.write(name, turnAbout(name))
		}
		r.age(100 * day)
		r.rm("first.jsonl")
		r.age(10 * day)
		r.rm("second.jsonl")
		r.restart()
		r.age(19 * day)
		require.Equal(t, 2, countRecords(r, store.Trash))

		file, err := r.StateStat("trash/first.jsonl")
		require.NoError(t, err)
		open, err := file.Open()
		require.NoError(t, err)
		defer open.Close()
		r.age(day)
		trash, err := r.Trash(t.Context(), api.TrashRequest{})
		require.NoError(t, err)
		require.Len(t, trash.Items, 1)
		require.Equal(t, "second.jsonl", trash.Items[0].Name)
		require.NoError(t, r.reclaim())
		text := make([]byte, file.Size)
		_, err = open.ReadAt(text, 0)
		require.NoError(t, err)
		require.Equal(t, turnAbout("first.jsonl"), string(text), "what is open stays readable")

		r.age(10 * day)
		require.Zero(t, countRecords(r, store.Trash)+countRecords(r, store.Versions)+countRecords(r, store.Runs))
	})
}

func TestExpiryReadsNothingUntilSomethingIsDue(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		r := newCopyRig(t, monthLimits)
		r.write("s.jsonl", turnAbout("a"))
		r.write("s.jsonl", turnAbout("a")+turnAbout("b"))
		r.age(day / 2)
		r.restart()
		r.age(29 * day)
		require.Zero(t, r.past.expired)
		r.age(day)
		require.Equal(t, []uint64{2}, r.revisions("s.jsonl"))
	})
}

func TestPagesOfAGrowingSession(t *testing.T) {
	r := newCopyRig(t, monthLimits)
	var text strings.Builder
	for revision := 1; revision <= 3; revision++ {
		for i := range 20_000 {
			text.WriteString(turnAbout(fmt.Sprint(revision, "/", i)))
		}
		r.write("s.jsonl", text.String())
		for older := revision; older > 0; older-- {
			version := api.Version{Path: "s.jsonl", Revision: uint64(older)}
			page, err := r.Messages(t.Context(), api.MessagesRequest{Version: version, Page: api.Page{Offset: older*40_000 - 1, Limit: 50}})
			require.NoError(t, err)
			require.Equal(t, older*40_000, page.Total)
			require.Len(t, page.Items, 1)
			require.Equal(t, fmt.Sprint(older, "/19999."), page.Items[0].Text)
		}
		diff, err := r.Diff(t.Context(), api.DiffRequest{To: api.Version{Path: "s.jsonl"}, Page: api.Page{Limit: 1}})
		require.NoError(t, err)
		require.Equal(t, 40_000, diff.Total)
		require.Equal(t, fmt.Sprint(revision, "/0?"), diff.Items[0].Text)
	}
}

func TestSessionsAreListedLastChangedFirst(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		r := newCopyRig(t, monthLimits)
		for _, file := range [][2]string{
			{"logged.jsonl", ""}, {"bare.jsonl", turnAbout("a")}, {"index.json", "{}"}, {"logged.conflicts.jsonl", "{}"},
			{copyNumber("bare", 1), turnAbout("b")}, {"logged.events.jsonl", eventLogOf(turnAbout("c"))},
		} {
			r.write(file[0], file[1])
			time.Sleep(time.Second)
		}
		list, err := r.Sessions(t.Context(), api.SessionsRequest{})
		require.NoError(t, err)
		var got []string
		for _, s := range list.Items {
			got = append(got, fmt.Sprint(s.Path, " @", s.Revision, " ", s.Episodes, " ", s.CopyOf))
		}
		require.Equal(t, []string{"logged.jsonl @1 0 ", copyNumber("bare", 1) + " @1 0 bare.jsonl", "bare.jsonl @1 1 "}, got)

		list, err = r.Sessions(t.Context(), api.SessionsRequest{Match: "bare", Page: api.Page{Offset: 1, Limit: 5}})
		require.NoError(t, err)
		require.Equal(t, 2, list.Total)
		require.Equal(t, "bare.jsonl", list.Items[0].Path)
	})
}
