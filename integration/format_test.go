package integration

import (
	"flag"
	"fmt"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/require"

	"reasonix-mount/integration/harness"
	"reasonix-mount/integration/transcript"
	"reasonix-mount/store"
)

var writeFixture = flag.Bool("write-fixture", false, "write the store fixture of the current format, which must not be released yet")

// The fixtures would otherwise expire.
const keepForever = "--retention=36500d"

// describeStore prints all that a user can get out of a mounted store, apart from times.
const describeStore = `export LC_ALL=C
	find . .mount/history .mount/trash .mount/recovery .mount/conflicts.jsonl -type f -print0 | sort -z | xargs -0 sha256sum
	find . -printf '%p %y %m %n %l\n' | sort`

func TestStoresOfEveryFormatOpenWhole(t *testing.T) {
	t.Parallel()
	fixture := func(format int) string {
		return filepath.Join(harness.Root(t), "integration", "testdata", fmt.Sprintf("store-format-%d.tar.gz", format))
	}
	if *writeFixture {
		makeFixture(t, fixture(store.FormatVersion))
	}
	for format := 1; format <= store.FormatVersion; format++ {
		m := harness.NewMount(t)
		m.Shell(`tar -xzpf "$1" --no-same-owner -C "$HOME" && cp -a "$HOME/dir/." .`, fixture(format))
		m.Start("--store", m.Home+"/store", keepForever)
		require.Equal(t, m.Read(m.Home+"/description"), m.Shell(describeStore))
		m.MustRun("recover", m.Path("s.jsonl"), "--continue")
		require.Contains(t, m.Read("s.jsonl"), turnB)
	}
}

// makeFixture leaves some commits in Badger and others in the journal.
func makeFixture(t *testing.T, archive string) {
	m := harness.NewMount(t)
	flags := []string{"--store", m.Home + "/store", keepForever}
	m.Start(flags...)
	m.Write("long.jsonl", transcript.NewAuthor(1, "long").Session(100_000))
	m.Write("s.jsonl", opening)
	m.Write("index.json", `{"a": 1}`)
	m.Shell(`mkdir -m 750 sub; echo plain > sub/哈喽; ln sub/哈喽 hard; ln -s sub/哈喽 soft; truncate -s 1M hole`)
	a, b := m.Actor(), m.Actor()
	a.Load("s.jsonl")
	b.Append("s.jsonl", turnB)
	a.Add("s.jsonl", harness.ByRename, turnA)
	m.Unmount()

	m.Start(flags...)
	m.Actor().Append("long.jsonl", turnC)
	m.Write("deleted.jsonl", turnC)
	m.Shell(`echo '{"a": 2}' > index.json; cp deleted.jsonl "$HOME/other"; rm deleted.jsonl`)
	blind := m.Actor()
	blind.Memory = turnC
	blind.Save("s.jsonl", harness.ByTruncate)
	require.Len(t, m.Copies(), 1)
	m.Shell(`{ ` + describeStore + `; } > "$HOME/description"`)
	m.Kill()
	m.Detach()
	m.Shell(`cd "$HOME"; cp -a "$2" dir; sed -i '2s/.*/store/' dir/.mount/store
		tar -czSf "$1" --format=posix --owner=0 --group=0 --numeric-owner description dir store/{FORMAT,journal-?,records,chunks}`, archive, m.Root)
	m.Start(flags...)
}
