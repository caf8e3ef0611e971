package store

import (
	"bytes"
	"fmt"
	"io/fs"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"testing"

	"github.com/stretchr/testify/require"
)

func open(t testing.TB, dir string) *Store {
	t.Helper()
	s, err := Open(dir)
	require.NoError(t, err)
	return s
}

func openTemp(t testing.TB) *Store {
	t.Helper()
	s := open(t, t.TempDir())
	t.Cleanup(func() { require.NoError(t, s.Close()) })
	return s
}

// crash lets go of the store without moving the journal into Badger.
func crash(t testing.TB, s *Store) {
	t.Helper()
	s.mu.Lock()
	for s.moving {
		s.changed.Wait()
	}
	s.syncTimer.Stop()
	s.mu.Unlock()
	require.NoError(t, s.release())
}

func text(r *rand.Rand, size int) []byte {
	var buf bytes.Buffer
	for buf.Len() < size {
		fmt.Fprintf(&buf, `{"role":"user","id":"%x","content":"`, r.Uint64())
		for range r.IntN(200) {
			fmt.Fprintf(&buf, "word%d ", r.IntN(300))
		}
		buf.WriteString("\"}\n")
	}
	return buf.Bytes()[:size]
}

func keep(t testing.TB, s *Store, inode uint64, data []byte) Content {
	t.Helper()
	c, err := s.Put(data)
	require.NoError(t, err)
	var tx Tx
	Nodes.Put(&tx, KeyOf(inode), &Node{Content: c})
	require.NoError(t, s.Commit(&tx))
	return c
}

func requireKept(t testing.TB, s *Store, inode uint64, want []byte) {
	t.Helper()
	node, found, err := Nodes.Get(s, KeyOf(inode))
	require.NoError(t, err)
	require.True(t, found)
	requireContent(t, s, node.Content, want)
}

func requireContent(t testing.TB, s *Store, c Content, want []byte) {
	t.Helper()
	got, err := s.ReadAll(c)
	require.NoError(t, err)
	require.True(t, bytes.Equal(want, got), "got %d bytes, want %d", len(got), len(want))
}

func holdNothing(func(Content)) error { return nil }

func TestDraftsBehaveLikeByteSlices(t *testing.T) {
	s := openTemp(t)
	for seed := range uint64(12) {
		r := rand.New(rand.NewPCG(seed, 1))
		draft, model := s.NewDraft(Content{}), []byte{}
		resize := func(size int) { model = append(model, make([]byte, max(0, size-len(model)))...)[:size] }
		var before Content
		var modelBefore []byte
		for range 80 {
			offset := r.IntN(len(model) + 40_000)
			switch op := r.IntN(11); {
			case op < 7:
				data := text(r, 1+r.IntN(1<<r.IntN(19)))
				if op%2 == 0 {
					offset = len(model)
				} else if op == 1 {
					data = bytes.ReplaceAll(data, []byte("\n"), []byte(" "))
				}
				require.NoError(t, draft.WriteAt(data, int64(offset)))
				resize(max(len(model), offset+len(data)))
				copy(model[offset:], data)
			case op == 7:
				require.NoError(t, draft.Truncate(int64(offset)))
				resize(offset)
			case op == 8:
				buf := make([]byte, r.IntN(100_000))
				n, err := draft.ReadAt(buf, int64(offset))
				require.NoError(t, err)
				require.True(t, bytes.Equal(model[min(offset, len(model)):min(offset+len(buf), len(model))], buf[:n]))
			case op == 9:
				end := offset + r.IntN(1<<r.IntN(19))
				require.NoError(t, draft.Zero(int64(offset), int64(end)))
				clear(model[min(offset, len(model)):min(end, len(model))])
			default:
				c, err := draft.Seal()
				require.NoError(t, err)
				requireContent(t, s, c, model)
				requireContent(t, s, before, modelBefore)
				common, err := s.CommonPrefix(before, c)
				require.NoError(t, err)
				want := 0
				for want < min(len(model), len(modelBefore)) && model[want] == modelBefore[want] {
					want++
				}
				require.EqualValues(t, want, common)
				before, modelBefore = c, bytes.Clone(model)
			}
		}
	}
}

func TestCopiedRangesReadBack(t *testing.T) {
	s, r := openTemp(t), rand.New(rand.NewPCG(2, 2))
	model := text(r, 6<<20)
	c := keep(t, s, 1, model)
	for range 12 {
		b := s.NewBuilder()
		var want []byte
		for piece := range 3 {
			from := r.IntN(len(model)/2) * min(piece, r.IntN(2)+piece) / 2
			to := min(len(model), from+len(model)/5+r.IntN(len(model)/3))
			b.Copy(c, int64(from), int64(to))
			want = append(want, model[from:to]...)
		}
		var err error
		c, err = b.Finish()
		require.NoError(t, err)
		requireContent(t, s, c, want)
		model = want
	}
}

func TestAVersionCostsWhatChanged(t *testing.T) {
	s, r := openTemp(t), rand.New(rand.NewPCG(3, 3))
	data := text(r, 8<<20)
	keep(t, s, 1, data)
	for name, changed := range map[string][]byte{
		"grown":    append(bytes.Clone(data), text(r, 1000)...),
		"inserted": bytes.Join([][]byte{data[:3<<20], data[3<<20:]}, text(r, 1000)),
	} {
		before := s.SinceCollect()
		keep(t, s, 2, changed)
		require.Less(t, s.SinceCollect()-before, int64(48<<10), name)
		requireKept(t, s, 2, changed)
	}
}

func TestAppendsGiveTheSameChunksAsOneWrite(t *testing.T) {
	s, r := openTemp(t), rand.New(rand.NewPCG(4, 4))
	data := text(r, 1<<20)
	var c Content
	for rest := data; len(rest) > 0; {
		n := min(len(rest), 1+r.IntN(700))
		var err error
		c, err = s.Append(c, rest[:n])
		require.NoError(t, err)
		rest = rest[n:]
	}
	require.NoError(t, s.Verify(c))
	require.Equal(t, keep(t, s, 1, data), c)
}

func TestCommitsSurviveACrash(t *testing.T) {
	dir, r := t.TempDir(), rand.New(rand.NewPCG(5, 5))
	var files [][]byte
	for round := range 6 {
		s := open(t, dir)
		for inode, data := range files {
			requireKept(t, s, uint64(inode), data)
		}
		for range 4 {
			files = append(files, text(r, r.IntN(2<<20)))
			keep(t, s, uint64(len(files)-1), files[len(files)-1])
		}
		if round%3 == 2 {
			require.NoError(t, s.Close())
		} else {
			crash(t, s)
		}
	}
}

func TestDamageToASyncedCommitIsReported(t *testing.T) {
	dir := t.TempDir()
	s := open(t, dir)
	keep(t, s, 1, []byte("first\n"))
	require.NoError(t, s.Sync())
	keep(t, s, 2, []byte("second\n"))
	crash(t, s)

	path := filepath.Join(dir, journalFiles[0])
	data, err := os.ReadFile(path)
	require.NoError(t, err)
	data[bytes.Index(data, []byte("first"))] ^= 1
	require.NoError(t, os.WriteFile(path, data, 0o600))
	_, err = Open(dir)
	require.ErrorIs(t, err, ErrCorrupt)
}

func TestOpenRefusals(t *testing.T) {
	dir := t.TempDir()
	s := open(t, dir)
	_, err := Open(dir)
	require.ErrorIs(t, err, ErrInUse)
	require.NoError(t, s.Close())

	require.NoError(t, os.WriteFile(filepath.Join(dir, formatFile), fmt.Appendf(nil, formatLine, FormatVersion+1), 0o600))
	_, err = Open(dir)
	require.ErrorIs(t, err, ErrNewerFormat)

	require.NoError(t, os.Remove(filepath.Join(dir, formatFile)))
	_, err = Open(dir)
	require.ErrorIs(t, err, ErrCorrupt)
}

func TestScanLaysTheJournalOverBadger(t *testing.T) {
	s := openTemp(t)
	var tx Tx
	for n := range uint64(100) {
		Counters.Put(&tx, KeyOf(7, 2*n), &n)
	}
	require.NoError(t, s.Commit(&tx))
	require.NoError(t, s.drain())
	Counters.Delete(&tx, KeyOf(7, 192))
	Counters.Put(&tx, KeyOf(7, 193), new(uint64(1)))
	Counters.Put(&tx, KeyOf(7, 194), new(uint64(2)))
	Counters.Put(&tx, KeyOf(8, 0), new(uint64(3)))
	require.NoError(t, s.Commit(&tx))

	var got []uint64
	require.NoError(t, Counters.ScanFrom(s, KeyOf(7), KeyOf(7, 10), func(_ Key, n uint64) error {
		got = append(got, n)
		return nil
	}))
	require.Len(t, got, 95)
	require.Equal(t, []uint64{95, 1, 2, 98, 99}, got[90:])
}

func TestCollectAndCompactEraseOnlyWhatIsUnused(t *testing.T) {
	s, r := openTemp(t), rand.New(rand.NewPCG(6, 6))
	secret := []byte("a secret too short to be compressed\n")
	kept, held := text(r, 1<<20), text(r, 100_000)
	keep(t, s, 1, kept)
	keep(t, s, 2, secret)
	keep(t, s, 3, text(r, 20<<20))
	inMemory, err := s.Put(held)
	require.NoError(t, err)
	var tx Tx
	Nodes.Delete(&tx, KeyOf(2))
	Nodes.Delete(&tx, KeyOf(3))
	require.NoError(t, s.Commit(&tx))

	_, err = s.Collect(func(keep func(Content)) error {
		keep(inMemory)
		return nil
	})
	require.NoError(t, err)
	require.NoError(t, s.Compact())

	s.plain.Clear()
	requireKept(t, s, 1, kept)
	requireContent(t, s, inMemory, held)
	require.Less(t, s.DiskUsage(), int64(len(kept)+len(held)))
	require.NoError(t, filepath.WalkDir(s.Dir(), func(path string, entry fs.DirEntry, err error) error {
		if err == nil && !entry.IsDir() {
			data, _ := os.ReadFile(path)
			require.False(t, bytes.Contains(data, secret), path)
		}
		return err
	}))
}

func TestGarbageThatIsStoredAgainDuringCollectStays(t *testing.T) {
	s, r := openTemp(t), rand.New(rand.NewPCG(7, 7))
	data := text(r, 1<<20)
	_, err := s.Put(data[:len(data)-100])
	require.NoError(t, err)
	_, err = s.Collect(func(func(Content)) error {
		keep(t, s, 1, data)
		return nil
	})
	require.NoError(t, err)
	s.plain.Clear()
	requireKept(t, s, 1, data)
}

func TestStoringBytesAgainMendsTheirChunks(t *testing.T) {
	s, r := openTemp(t), rand.New(rand.NewPCG(8, 8))
	data := text(r, 200_000)
	c := keep(t, s, 1, data)
	require.NoError(t, s.drain())
	value, err := s.get(chunkKey(2))
	require.NoError(t, err)
	value[len(value)-1] ^= 1
	require.NoError(t, s.chunks.write([]pair{{chunkKey(2), value}, {key: chunkKey(3)}}))

	require.ErrorIs(t, s.Verify(c), ErrCorrupt)
	_, err = s.ReadAll(c)
	require.ErrorIs(t, err, ErrCorrupt)
	keep(t, s, 2, data)
	require.NoError(t, s.Verify(c))
	_, err = s.Collect(holdNothing)
	require.NoError(t, err)
	requireKept(t, s, 1, data)
}

func TestCompactRewritesOnlyTheTablesWithGarbage(t *testing.T) {
	s, r := openTemp(t), rand.NewChaCha8([32]byte{9})
	files := make([][]byte, 6)
	for inode := range files {
		files[inode] = make([]byte, 8<<20)
		_, _ = r.Read(files[inode])
		keep(t, s, uint64(inode), files[inode])
	}
	require.NoError(t, s.drain())
	require.NoError(t, s.pauseCommitter(s.chunks.compact))
	tables := func() []string { return must(filepath.Glob(filepath.Join(s.Dir(), chunksDir, "*.sst"))) }
	before := tables()

	var tx Tx
	Nodes.Delete(&tx, KeyOf(0))
	Nodes.Delete(&tx, KeyOf(5))
	require.NoError(t, s.Commit(&tx))
	_, err := s.Collect(holdNothing)
	require.NoError(t, err)
	require.NoError(t, s.Compact())

	require.True(t, slices.ContainsFunc(tables(), func(name string) bool { return slices.Contains(before, name) }))
	require.Less(t, s.DiskUsage(), int64(34<<20))
	s.plain.Clear()
	for inode := 1; inode < 5; inode++ {
		requireKept(t, s, uint64(inode), files[inode])
	}
}
