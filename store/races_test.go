package store

import (
	"sync"
	"testing"
	"testing/synctest"

	"github.com/stretchr/testify/require"
)

// stallWriters stops each writer just before it stores a chunk, as a slow
// committer does.
func stallWriters(s *Store) (resume func()) {
	set := func(moving bool, weight int) {
		s.mu.Lock()
		defer s.mu.Unlock()
		s.moving, s.active.weight = moving, weight
		s.changed.Broadcast()
	}
	set(true, batchLimit)
	return func() { set(false, 0) }
}

func TestNodeFinishedAsCollectBeginsKeepsItsChildren(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s, b := openTemp(t), []byte("one chunk\n")
		leaf, err := s.putChunk(b, ref{size: int64(len(b))}, ref{})
		require.NoError(t, err)
		resume := stallWriters(s)
		var node ref
		var writer sync.WaitGroup
		writer.Go(func() { node, _ = (&treeWriter{s: s}).putNode([]ref{leaf, leaf}, 1) })
		synctest.Wait()

		_, err = s.Collect(func(func(Content)) error {
			resume()
			writer.Wait()
			var tx Tx
			Nodes.Put(&tx, KeyOf(1), &Node{Content: Content{body: node}})
			return s.Commit(&tx)
		})
		require.NoError(t, err)
		requireKept(t, s, 1, append(b, b...))
	})
}

func TestBytesStoredTwiceAtOnceAreCollected(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s := openTemp(t)
		resume := stallWriters(s)
		var stored [2]Content
		var writers sync.WaitGroup
		for i := range stored {
			writers.Go(func() { stored[i], _ = s.Put([]byte("a secret\n")) })
		}
		synctest.Wait()
		resume()
		writers.Wait()

		_, err := s.Collect(holdNothing)
		require.NoError(t, err)
		require.NoError(t, s.Compact())
		for _, c := range stored {
			_, err = s.ReadAll(c)
			require.ErrorIs(t, err, ErrCorrupt)
		}
	})
}
