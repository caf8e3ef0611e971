package store

import (
	"testing"

	"github.com/stretchr/testify/require"
)

// FuzzStoredBytes gives every decoder the same bytes: each must parse them or
// call them damaged.
func FuzzStoredBytes(f *testing.F) {
	node, err := encoder.Marshal(Node{Links: []Link{{Parent: 1, Name: "\xff"}}, Content: Content{tail: ref{number: 1, size: 9}}})
	require.NoError(f, err)
	f.Add(node)
	f.Add(sealEntry(appendChange(make([]byte, entryHeader), "n1", node), 2, 1))
	f.Add(encodeChunk(chunkID{}, make([]byte, 5000), ref{number: 1, size: 300}))
	f.Fuzz(func(t *testing.T, data []byte) {
		parsedOrDamaged := func(err error) {
			if err != nil {
				require.ErrorIs(t, err, ErrCorrupt)
			}
		}
		if e, ok := parseEntry(data); ok {
			require.GreaterOrEqual(t, lastSynced(data), e.synced)
		}
		_, err := parseChanges(data)
		parsedOrDamaged(err)
		_, err = parseNode(ref{number: 9, size: 100, height: 2}, data)
		parsedOrDamaged(err)
		chunk, err := parseChunk(9, data)
		parsedOrDamaged(err)
		_, err = chunk.plain()
		parsedOrDamaged(err)
		for letter := range recordTypes {
			parsedOrDamaged(visitRecord(pair{string([]byte{letter}), data}, func(Content) error { return nil }))
		}
	})
}
