package store

import (
	"bytes"
	"math/rand/v2"
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/require"
)

// Small chunks make much of a table structure, which no chunk's checksum covers.
func TestMendedTablesOpenCompactAndGiveNoWrongBytes(t *testing.T) {
	const chunks = 600
	text := func(i int) []byte { return []byte{byte(i), byte(i >> 8), '\n'} }
	original := t.TempDir()
	s, err := Open(original)
	require.NoError(t, err)
	contents := make([]Content, chunks)
	for i := range contents {
		contents[i], err = s.Put(text(i))
		require.NoError(t, err)
	}
	require.NoError(t, s.Close())
	require.NoError(t, os.Remove(filepath.Join(original, ballastFile)))

	random := rand.New(rand.NewPCG(1, 1))
	kept := 0
	const rounds = 25
	for range rounds {
		dir := t.TempDir()
		require.NoError(t, os.CopyFS(dir, os.DirFS(original)))
		tables, err := filepath.Glob(filepath.Join(dir, chunksDir, "*.sst"))
		require.NoError(t, err)
		data, err := os.ReadFile(tables[0])
		require.NoError(t, err)
		data[random.IntN(len(data))] ^= 1 << random.IntN(8)
		require.NoError(t, os.WriteFile(tables[0], data, 0o600))

		_, err = MendTables(dir)
		require.NoError(t, err)
		s, err := Open(dir)
		require.NoError(t, err)
		for i, content := range contents {
			if got, err := s.ReadAll(content); err == nil {
				require.True(t, bytes.Equal(text(i), got), "chunk %d", i)
				kept++
			} else {
				require.ErrorIs(t, err, ErrCorrupt)
				_, err = s.Put(text(i))
				require.NoError(t, err)
			}
		}
		require.NoError(t, s.Compact())
		for _, content := range contents {
			require.NoError(t, s.Verify(content), "after storing the bytes again")
		}
		require.NoError(t, s.Close())
		require.NoError(t, os.RemoveAll(dir))
	}
	require.Greater(t, kept, rounds*chunks/2, "one flipped bit should not cost a whole table")
}
