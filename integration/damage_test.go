package integration

import (
	"bytes"
	"encoding/hex"
	"fmt"
	"io/fs"
	"math/rand/v2"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"reasonix-mount/integration/harness"
	"reasonix-mount/integration/transcript"
)

// noise returns a line that does not compress, so that it can be found in the store's files.
func noise(seed uint64, size int) string {
	data := make([]byte, size/2)
	_, _ = rand.NewChaCha8([32]byte{byte(seed)}).Read(data) // it never fails
	return transcript.User(hex.EncodeToString(data))
}

// filesOfStore lists the files that hold the store's data.
func filesOfStore(t *testing.T, m *harness.Mount) (names []string) {
	t.Helper()
	require.NoError(t, filepath.WalkDir(m.Store(), func(name string, entry fs.DirEntry, err error) error {
		if err == nil && entry.Type().IsRegular() && entry.Name() != "ballast" && entry.Name() != "directory" {
			names = append(names, name)
		}
		return err
	}))
	return names
}

// flipStored damages the place where the store keeps the middle of text.
func flipStored(t *testing.T, m *harness.Mount, text string) {
	t.Helper()
	flipped := false
	for _, name := range filesOfStore(t, m) {
		data := []byte(m.Read(name))
		if at := bytes.Index(data, []byte(text[len(text)/2:][:24])); at >= 0 {
			data[at] ^= 1
			m.Write(name, string(data))
			flipped = true
		}
	}
	require.True(t, flipped, "the text is not in the store")
}

func requireCheckFinds(t *testing.T, m *harness.Mount, name string) {
	t.Helper()
	result := m.Run("check", m.Root)
	require.Equal(t, 1, result.Code, result.Stdout)
	require.Contains(t, result.Stdout, name)
	require.Contains(t, result.Stderr, "--repair")
}

func TestDamagedContentComesBackFromThePlainFile(t *testing.T) {
	t.Parallel()
	for _, name := range []string{"s.jsonl", "plain.bin"} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			text := noise(1, 20<<10) + noise(2, 20<<10) + noise(3, 20<<10)
			m := harness.Mounted(t)
			m.Write(name, text)
			m.Unmount()
			flipStored(t, m, text)

			m.Start()
			_, err := os.ReadFile(m.Path(name))
			require.ErrorIs(t, err, syscall.EIO)
			require.Contains(t, m.Log(), name)
			requireCheckFinds(t, m, name)
			m.Unmount()
			require.Equal(t, text, m.Read(name), "the plain file is not harmed")
			requireCheckFinds(t, m, name)

			m.Start()
			require.Contains(t, m.MustRun("check", m.Root, "--repair"), name)
			require.Equal(t, text, m.Read(name))
			m.Remount()
			require.Equal(t, text, m.Read(name))
		})
	}
}

func TestDamagedVersionThatWasNeverWrittenBack(t *testing.T) {
	t.Parallel()
	old, newer, lost := noise(1, 40<<10), noise(2, 40<<10), noise(3, 40<<10)
	disk := harness.NewDisk(t, 16<<20)
	m := mountOn(t, disk, nil)
	m.Write("plain.bin", old)
	m.Start()
	m.Write("s.jsonl", newer)
	m.Write("plain.bin", lost)
	m.Write("s.jsonl", lost)
	// A full disk lets the store close cleanly with the plain files behind.
	free := disk.Fill(0)
	require.Equal(t, 1, m.Run("unmount", m.Root).Code)
	require.Error(t, m.Wait())
	free()
	flipStored(t, m, lost)

	requireCheckFinds(t, m, "plain.bin")
	require.Equal(t, old, m.Read("plain.bin"), "a good plain file outlives a damaged store")
	m.MustRun("check", m.Root, "--repair")
	assert.Equal(t, old, m.Read("plain.bin"))
	assert.Equal(t, newer, m.Read("s.jsonl"))
}

func TestDamagedOldVersionAndTrashAreDropped(t *testing.T) {
	t.Parallel()
	first, second, deleted := noise(1, 40<<10), noise(2, 40<<10), noise(3, 40<<10)
	m := harness.Mounted(t)
	m.Write("s.jsonl", first)
	m.Write("s.jsonl", second)
	m.Write("deleted.jsonl", deleted)
	m.Shell("rm deleted.jsonl")
	m.Unmount()
	flipStored(t, m, first)
	flipStored(t, m, deleted)

	requireCheckFinds(t, m, "s.jsonl")
	m.MustRun("check", m.Root, "--repair")
	m.Start()
	assert.Equal(t, second, m.Read("s.jsonl"))
	assert.Equal(t, []string{"2"}, m.List(".mount/history/s.jsonl"))
	assert.Empty(t, m.List(".mount/trash"))
}

func TestLostTableOfChunksCostsNoHistoryThatThePlainFilesHold(t *testing.T) {
	t.Parallel()
	first, second := noise(1, 100<<10), noise(2, 100<<10)
	m := harness.Mounted(t)
	m.Write("s.jsonl", first)
	m.Write("s.jsonl", first+second)
	m.Unmount()
	m.Shell(`rm "$1"/chunks/*.sst`, m.Store())
	require.Contains(t, m.Run(m.Root).Stderr, "--repair")
	m.MustRun("check", m.Root, "--repair")
	m.Start()
	assert.Equal(t, first+second, m.Read("s.jsonl"))
	assert.Equal(t, first, m.Read(".mount/history/s.jsonl/1"))
}

func TestRecordsDamagedWhileMountedCostNoPlainFile(t *testing.T) {
	t.Parallel()
	m := harness.NewMount(t)
	m.Shell(`for i in {1000..1999}; do echo $i > file-$i; done`)
	m.Start()
	m.Remount()
	// The last mention of a name is its node, which sorts after the mirror's record.
	for _, name := range filesOfStore(t, m) {
		if at := strings.LastIndex(m.Read(name), "file-1500"); at >= 0 {
			m.Shell(`printf X | dd of="$1" bs=1 seek="$2" conv=notrunc status=none`, name, fmt.Sprint(at))
		}
	}
	m.Shell("touch file-1000 file-1999")
	want := inventory(m.Dir)
	m.Unmount()
	require.Equal(t, 1, m.Run("check", m.Root).Code)
	m.MustRun("check", m.Root, "--repair")
	require.Equal(t, want, inventory(m.Dir))
}

func TestDamagedBlockOfRecordsIsRefusedAndRebuilt(t *testing.T) {
	t.Parallel()
	m := harness.NewMount(t)
	m.Shell(`for i in {1000..1199}; do echo $i > file-$i; done`)
	want := inventory(m.Dir)
	m.Start()
	m.Unmount()
	m.Shell(`for table in "$1"/records/*.sst; do printf XXXX | dd of="$table" bs=1 seek=100 conv=notrunc status=none; done`, m.Store())
	result := m.Run(m.Root)
	require.Equal(t, 1, result.Code)
	require.Contains(t, result.Stderr, "--repair")
	require.Contains(t, m.MustRun("check", m.Root, "--repair"), "damaged-")
	m.Start()
	require.Equal(t, want, inventory(m.Dir))
}

func TestDamageAnywhereInTheStoreNeverGivesWrongBytes(t *testing.T) {
	t.Parallel()
	harms := map[string]func(name string, data []byte, random *rand.Rand) error{
		"flipped": func(name string, data []byte, random *rand.Rand) error {
			if len(data) > 0 {
				data[random.IntN(len(data))] ^= 1 << random.IntN(8)
			}
			return os.WriteFile(name, data, 0o600)
		},
		"missing": func(name string, _ []byte, _ *rand.Rand) error { return os.Remove(name) },
		"halved":  func(name string, data []byte, _ *rand.Rand) error { return os.Truncate(name, int64(len(data)/2)) },
	}
	for kind, harm := range harms {
		t.Run(kind, func(t *testing.T) {
			t.Parallel()
			random := rand.New(rand.NewPCG(harness.Seed(t), 0))
			m := harness.Mounted(t)
			author := transcript.NewAuthor(harness.Seed(t), "a")
			files := map[string]string{}
			for i := range 10 {
				name := fmt.Sprintf("dir%d/s%d.jsonl", i%3, i)
				files[name] = author.Session(30 << 10)
				m.Write(name, files[name])
			}
			m.Unmount()
			want, store, names := inventory(m.Dir), m.Store(), filesOfStore(t, m)
			m.Shell(`cp -a "$1" "$2/store"; cp -a .mount "$2/marker"`, store, m.Home)

			for round := range len(names) * harness.Scale(1, 30) {
				name := names[round%len(names)]
				m.Shell(`rm -r "$1" .mount/*; cp -a "$2/store" "$1"; cp -a "$2/marker/." .mount`, store, m.Home)
				require.NoError(t, harm(name, []byte(m.Read(name)), random))
				if !survivesDamage(t, m, files) {
					require.Equal(t, 1, m.Run("check", m.Root).Code, "check misses the damage in %s", name)
				}
				require.Equal(t, want, inventory(m.Dir), "after damage to %s", name)
				if result := m.Run("check", m.Root, "--repair"); filepath.Base(name) != "FORMAT" || result.Code == 0 {
					require.Zero(t, result.Code, "%s: %+v", name, result)
					require.True(t, survivesDamage(t, m, files), "after repair of %s", name)
				}
				require.Equal(t, want, inventory(m.Dir), "after repair of %s", name)
			}
			m.Shell(`rm -r "$1"; cp -a "$2/store" "$1"`, store, m.Home)
		})
	}
}

// survivesDamage mounts, reads and unmounts, and reports whether all of it
// worked. What fails must fail in the right way.
func survivesDamage(t *testing.T, m *harness.Mount, files map[string]string) (sound bool) {
	t.Helper()
	if result := m.Run(m.Root); result.Code != 0 {
		require.Regexp(t, "--repair|newer", result.Stderr)
		return false
	}
	defer m.Run("unmount", m.Root)
	sound = true
	for name, want := range files {
		if got, err := os.ReadFile(m.Path(name)); err != nil {
			require.ErrorIs(t, err, syscall.EIO)
			sound = false
		} else {
			require.Equal(t, want, string(got))
		}
	}
	return sound
}

func TestStoreOfANewerFormatIsRefusedUntouched(t *testing.T) {
	t.Parallel()
	m := harness.Mounted(t)
	m.SkipCheck = true
	m.Write("s.jsonl", transcript.Turn("kept"))
	m.Unmount()
	m.Write(filepath.Join(m.Store(), "FORMAT"), "reasonix-mount store 999\n")
	store := harness.DirAt(t, m.Store())
	want := inventory(store)
	for _, args := range [][]string{{m.Root, "-f"}, {"check", m.Root}, {"check", m.Root, "--repair"}} {
		result := m.Run(args...)
		require.Equal(t, 1, result.Code)
		require.Contains(t, result.Stderr, "newer")
	}
	require.Equal(t, want, inventory(store))
}

func TestRepairMendsADamagedTranscriptAndKeepsIt(t *testing.T) {
	t.Parallel()
	a, b, c := transcript.User("a"), transcript.Assistant("b"), transcript.User("c")
	damaged := a[:len(a)-1] + b + `{"role":"user","cont` + "\n\x00\x00\x00\x00" + c
	m := harness.NewMount(t)
	m.Write("s.jsonl", damaged)
	m.Write("notes.jsonl", "not JSON at all\n")
	m.Start()
	require.Contains(t, m.MustRun("check", m.Root, "--repair"), "s.jsonl")
	assert.Equal(t, a+b+c, m.Read("s.jsonl"))
	assert.Equal(t, damaged, m.Read(".mount/history/s.jsonl/1"))
	assert.Equal(t, "not JSON at all\n", m.Read("notes.jsonl"))
}

func TestDamagedRecoveryCopyDoesNotKeepTheStoreDamaged(t *testing.T) {
	t.Parallel()
	start, folded, listed := transcript.Turn("start"), noise(1, 40<<10), noise(2, 40<<10)
	m := harness.Mounted(t)
	m.Write("s.jsonl", start)
	m.Write("s-recovery-0000000000000001.jsonl", start+folded)
	m.Write("s-recovery-0000000000000002.jsonl", start+listed)
	require.Len(t, m.Copies(), 1)
	m.Unmount()
	flipStored(t, m, folded)
	flipStored(t, m, listed)

	requireCheckFinds(t, m, "s-recovery-")
	m.MustRun("check", m.Root, "--repair")
	m.Start()
	require.Len(t, m.Copies(), 1)
	m.MustRun("recover", m.Path("s.jsonl"), "--continue")
	require.Equal(t, start+folded+listed, m.Read("s.jsonl"))
}

func TestDamagedFileWithNothingToGoBackToCanBeDeleted(t *testing.T) {
	t.Parallel()
	text := noise(1, 40<<10)
	m := harness.Mounted(t)
	m.Write("s.jsonl", text)
	m.Write("sound.jsonl", transcript.Turn("sound"))
	m.Unmount()
	flipStored(t, m, text)
	plain := underneath(t, m)
	m.Start()
	plain.Shell("mv s.jsonl .mount/lost")
	m.Shell("mv s.jsonl moved.jsonl")

	result := m.Run("check", m.Root, "--repair")
	require.Equal(t, 1, result.Code)
	require.Contains(t, result.Stdout, "moved.jsonl")
	m.Shell("rm moved.jsonl")
	m.MustRun("check", m.Root, "--repair")
	require.Equal(t, []string{"sound.jsonl"}, m.List("."))
}
