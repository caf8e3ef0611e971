package mediator

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"reasonix-mount/vfs/api"
)

// The versions span many chunks, so that what they share at each end goes unread.
func TestDiffTurnsOneVersionIntoTheOther(t *testing.T) {
	r := newCopyRig(t, api.DefaultSettings())
	random := rand.New(rand.NewPCG(1, 2))
	fresh := func(count int) (texts []string) {
		for range count {
			texts = append(texts, fmt.Sprintf("%x%s", random.Uint64(), strings.Repeat(".", random.IntN(400))))
		}
		return texts
	}
	versions := [][]string{fresh(1500)}
	for range 30 {
		texts := slices.Clone(versions[len(versions)-1])
		at := []int{0, random.IntN(len(texts)), len(texts)}[random.IntN(3)]
		versions = append(versions, slices.Replace(texts, at, min(len(texts), at+random.IntN(3)), fresh(1+random.IntN(3))...))
	}
	for _, texts := range versions {
		r.write("s.jsonl", strings.Join(texts, "\n")+"\n")
	}
	for range 100 {
		from, to := random.IntN(len(versions)), random.IntN(len(versions))
		diff, err := r.Diff(t.Context(), api.DiffRequest{
			From: api.Version{Path: "s.jsonl", Revision: uint64(from + 1)}, To: api.Version{Path: "s.jsonl", Revision: uint64(to + 1)},
		})
		require.NoError(t, err)
		texts := slices.Clone(versions[from])
		for _, change := range slices.Backward(diff.Items) {
			if change.Op == api.Removed {
				require.NotContains(t, versions[to], change.Text)
				texts = slices.Delete(texts, change.Index, change.Index+1)
			}
		}
		for _, change := range diff.Items {
			if change.Op == api.Added {
				texts = slices.Insert(texts, change.Index, change.Text)
			}
		}
		require.Equal(t, versions[to], texts)
	}
}
