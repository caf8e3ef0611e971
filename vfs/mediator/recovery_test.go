package mediator

import (
	"context"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/require"

	"reasonix-mount/recovery/reasonix"
	"reasonix-mount/vfs/api"
)

var briefLimits = api.Settings{ThrottleWindow: 2 * time.Second, MaxCopies: 3, Retention: 10 * time.Second, StallTimeout: time.Hour}

func withCopyRig(t *testing.T, test func(t *testing.T, r *copyRig, start string)) {
	synctest.Test(t, func(t *testing.T) {
		r := newCopyRig(t, briefLimits)
		r.write("s.jsonl", turnAbout("start"))
		test(t, r, turnAbout("start"))
	})
}

func TestWindowRunsFromItsFirstCopyAndOutlastsARestart(t *testing.T) {
	withCopyRig(t, func(t *testing.T, r *copyRig, messages string) {
		for i, listed := range []int{1, 1, 1, 2, 2, 2, 3, 3, 3, 3, 3} {
			messages += turnAbout(strings.Repeat("more", i+1))
			r.write(copyNumber("s", i), messages)
			require.Len(t, r.copies(), listed, "copy %d", i)
			require.Contains(t, r.copies(), copyNumber("s", i))
			r.restart()
			r.pass(700 * time.Millisecond)
		}
	})
}

func TestLeasedCopyNeitherFoldsNorExpires(t *testing.T) {
	withCopyRig(t, func(t *testing.T, r *copyRig, start string) {
		leased, newer := copyNumber("s", 1), copyNumber("s", 2)
		release := r.lease(leased)
		r.write(leased, start)
		r.write(newer, start+turnAbout("new"))
		r.pass(time.Second)
		r.pass(2 * briefLimits.Retention)
		require.Equal(t, []string{leased, newer}, r.copies())

		release()
		r.pass(time.Second)
		require.Equal(t, []string{newer}, r.copies())
		r.pass(briefLimits.Retention - time.Second)
		require.NotNil(t, r.resolve(leased), "the retention runs from the fold")
		r.pass(2 * time.Second)
		require.Nil(t, r.resolve(leased))
		require.Nil(t, r.resolve(reasonix.LeaseOf(leased)))
		require.Equal(t, []string{newer}, r.copies())
	})
}

func TestCopyChangesFamilyWhenItsMetaComesLate(t *testing.T) {
	withCopyRig(t, func(t *testing.T, r *copyRig, start string) {
		r.write(copyNumber("s", 1), start)
		stray := copyNumber("cut-short", 2)
		r.write(stray, start+turnAbout("new"))
		require.Len(t, r.copies(), 2)
		r.write(reasonix.MetaOf(stray), `{"recovered":true,"parent_id":"s"}`)
		require.Equal(t, []string{stray}, r.copies())
		require.Equal(t, "s.jsonl", r.episodes()[0].Session)
	})
}

func TestNewMessagesInTheLogOfADeletedCopyAreListed(t *testing.T) {
	withCopyRig(t, func(t *testing.T, r *copyRig, start string) {
		name := copyNumber("s", 1)
		r.write(reasonix.EventLogOf(name), eventLogOf(start))
		r.write(name, "")
		r.rm(name)
		require.Equal(t, []string{"s.jsonl"}, r.ls())
		r.write(reasonix.EventLogOf(name), eventLogOf(start+turnAbout("new")))
		require.Len(t, r.copies(), 1)
		require.Equal(t, start+turnAbout("new"), r.read(r.copies()[0]))
	})
}

func TestTheMountNeverRewritesACopyThatAClientTookOver(t *testing.T) {
	withCopyRig(t, func(t *testing.T, r *copyRig, start string) {
		r.write("s.jsonl", turnAbout("blind"))
		own := r.copies()[0]
		r.write(own, start+turnAbout("resumed"))
		r.write("s.jsonl", turnAbout("blind again"))
		require.Len(t, r.copies(), 1)
		require.Equal(t, start+turnAbout("resumed"), r.read(own))
		require.Equal(t, start+turnAbout("blind")+turnAbout("resumed"), r.read(r.copies()[0]))
	})
}

func TestDecisionOnAHeldLogFailsAndChangesNothing(t *testing.T) {
	withCopyRig(t, func(t *testing.T, r *copyRig, start string) {
		r.write("s.events.jsonl", eventLogOf(start))
		r.write(copyNumber("s", 1), start+turnAbout("new"))
		decision := api.Decision{Episode: r.episodes()[0].ID, Action: api.Continue}
		release := r.lease("s.jsonl")
		_, err := r.Decide(context.Background(), decision)
		require.ErrorIs(t, err, api.ErrBusy)
		cleaned, err := r.Clean(context.Background(), api.CleanRequest{Merge: true})
		require.NoError(t, err)
		require.Contains(t, cleaned.Kept[0].Why, "is held by")
		require.Equal(t, start, r.messages("s.jsonl"))

		release()
		_, err = r.Decide(context.Background(), decision)
		require.NoError(t, err)
		require.Contains(t, r.messages("s.jsonl"), "new?")
		require.Empty(t, r.copies())
		_, err = r.Decide(context.Background(), decision)
		require.ErrorIs(t, err, api.ErrNotFound)
	})
}

func TestCopyMovedToAnotherNameIsNotADeletion(t *testing.T) {
	withCopyRig(t, func(t *testing.T, r *copyRig, start string) {
		name := copyNumber("s", 1)
		r.write(name, start+turnAbout("new"))
		require.NoError(t, r.Rename(Caller{}, RootFace, name, RootFace, "kept.jsonl", 0))
		require.Empty(t, r.episodes())
		r.write(name, start+turnAbout("new"))
		require.Equal(t, []string{"kept.jsonl", name, "s.jsonl"}, r.ls())
	})
}

func TestCopiesOfOtherKindsFindTheirSourceByName(t *testing.T) {
	withCopyRig(t, func(t *testing.T, r *copyRig, start string) {
		r.write("log.ndjson", start)
		r.write("settings.json", `{"a":1}`)
		r.write(copyNumber("log", 1), start+turnAbout("new"))
		r.write("settings-recovery-0000000000000001.json", `{"b":2}`)
		r.write("orphan-recovery-0000000000000001.json", `{}`)
		require.Len(t, r.episodes(), 2)
		_, err := r.Clean(context.Background(), api.CleanRequest{Merge: true})
		require.NoError(t, err)
		require.Equal(t, start+turnAbout("new"), r.read("log.ndjson"))
		require.JSONEq(t, `{"a":1,"b":2}`, r.read("settings.json"))
		require.Equal(t, []string{"orphan-recovery-0000000000000001.json"}, r.copies())
	})
}

func TestTheMountsCopyIsNewerThanItsSourceOnlyForAClientsSake(t *testing.T) {
	withCopyRig(t, func(t *testing.T, r *copyRig, start string) {
		lead := func() time.Duration {
			r.pass(100 * time.Millisecond)
			return time.Duration(r.resolve(r.copies()[0]).Mtime - r.resolve("s.jsonl").Mtime)
		}
		for _, topic := range []string{"one", "two"} {
			r.write("s.jsonl", turnAbout(topic))
			require.Negative(t, lead())
		}
		r.write(copyNumber("s", 1), start+turnAbout("went on"))
		require.Equal(t, 100*time.Millisecond, lead())
	})
}
