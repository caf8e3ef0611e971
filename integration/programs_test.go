package integration

import (
	"fmt"
	"maps"
	"os"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/hanwen/go-fuse/v2/posixtest"
	"github.com/stretchr/testify/require"
	"go.etcd.io/bbolt"

	"reasonix-mount/integration/harness"
)

// posixExceptions names the tests of go-fuse's suite that do not apply, and why.
var posixExceptions = map[string]string{
	"XAttr":      "extended attributes are off: the kernel would ask for them before every write",
	"XAttrLarge": "as XAttr",

	"FcntlFlockLocksFile": "fails on ext4 too: it expects a process's fcntl lock to exclude that same process",
}

// Not parallel: the suite counts the descriptors of the test process.
func TestPosixSuite(t *testing.T) {
	m := harness.Mounted(t)
	for _, name := range slices.Sorted(maps.Keys(posixtest.All)) {
		if posixExceptions[name] != "" {
			continue
		}
		t.Run(name, func(t *testing.T) {
			t.Cleanup(func() { require.False(t, t.Skipped(), "a skip needs an entry in posixExceptions") })
			require.NoError(t, os.Mkdir(m.Path(name), 0o755))
			posixtest.All[name](t, m.Path(name))
		})
	}
}

func TestGit(t *testing.T) {
	t.Parallel()
	m := harness.Mounted(t)
	m.Shell(`git config --global user.name test; git config --global user.email test@example.invalid
		git init -q -b main repo; cd repo
		for i in {1..20}; do
			mkdir -p "d$((i % 4))"
			seq $((i * 500)) > "d$((i % 4))/f$i"
			echo "{\"commit\":$i}" >> log.jsonl
			echo "{\"version\":$i}" > package.json
			git add -A; git commit -qm "commit $i"
		done
		git checkout -q HEAD~15; git diff --exit-code
		git checkout -q main; git diff --exit-code
		# Where git replaced the log without reading it, that was a blind save.
		for copy in $(git ls-files --others 'log-recovery-*'); do cmp log.jsonl "$copy"; rm "$copy"; done
		git gc -q --aggressive --prune=now
		git clone -q . ../clone`)
	const verify = `for repo in repo clone; do
			git -C $repo fsck --full --strict; git -C $repo status --porcelain; git -C $repo rev-list --count HEAD
		done`
	require.Equal(t, "20\n20\n", m.Shell(verify))
	m.Remount()
	require.Equal(t, "20\n20\n", m.Shell(verify))
	m.Unmount()
	require.Equal(t, "20\n20\n", m.Shell(verify))
}

func TestRsyncThereAndBack(t *testing.T) {
	t.Parallel()
	source, back, m := harness.PlainDir(t), harness.PlainDir(t), harness.Mounted(t)
	source.Write("deep/er/s.jsonl", opening+turnA)
	source.Write("settings.json", `{"a": 1}`)
	source.Write("会话 \n\xff", "an odd name")
	source.Write(strings.Repeat("n", 249)+".jsonl", turnB)
	source.Shell(`mkdir empty; : > nothing; head -c 3000000 /dev/urandom > random
		truncate -s 20M sparse; echo end >> sparse
		ln random hard; ln deep/er/s.jsonl hard.jsonl; ln -s deep/er/s.jsonl soft; ln -s nowhere dangling
		chmod 4751 random; chmod 400 settings.json; chmod 1777 empty; chown -h 1234:5678 nothing soft
		touch -h -d '2001-02-03 04:05:06.123456789' settings.json soft deep deep/er/s.jsonl`)
	const describe = `find . -mindepth 1 -name .mount -prune -o -type d -printf '%p %M %U:%G %T@\n' \
			-o -printf '%p %M %U:%G %T@ %s %n %l\n' | sort
		find . -name .mount -prune -o -type f -print0 | sort -z | xargs -0 sha256sum`
	const rsync = `rsync -aHS --modify-window=-1 "$1/" "$2/"`
	want := source.Shell(describe)

	source.Shell(rsync, source.Root, m.Root)
	require.Equal(t, want, m.Shell(describe))
	m.Remount()
	source.Shell(rsync, m.Root, back.Root)
	require.Equal(t, want, back.Shell(describe))
	m.Unmount()
	require.Equal(t, want, m.Shell(describe))
}

func TestFioVerifies(t *testing.T) {
	t.Parallel()
	for _, name := range []string{"data", "data.jsonl"} {
		for _, job := range []string{"--rw=write --bs=128k", "--rw=randwrite --bsrange=512-64k --fsync=64", "--rw=randwrite --ioengine=mmap"} {
			t.Run(name+" "+job, func(t *testing.T) {
				m := harness.Mounted(t)
				fio := fmt.Sprintf("fio --name=job --filename=%s --size=%s --verify=crc32c --verify_fatal=1 --verify_state_save=0 %s",
					name, harness.Scale("4m", "256m"), job)
				m.Shell(fio)
				m.Remount()
				m.Shell(fio + " --verify_only")
			})
		}
	}
}

func TestProcessesShareSQLite(t *testing.T) {
	t.Parallel()
	for _, journal := range []string{"wal", "delete"} {
		t.Run(journal, func(t *testing.T) {
			m := harness.Mounted(t)
			m.Shell(`sqlite3 db "pragma journal_mode=$1; create table row(writer, n, text, primary key(writer, n))"`, journal)
			var running sync.WaitGroup
			for writer := range 4 {
				running.Go(func() {
					m.Shell(`for n in {1..50}; do echo "insert into row values($1, $n, hex(randomblob(2000)));"; done |
						sqlite3 -bail -cmd '.timeout 120000' db`, fmt.Sprint(writer))
				})
			}
			running.Wait()
			const verify = `sqlite3 db 'pragma integrity_check; select count(*) from row'`
			require.Equal(t, "ok\n200\n", m.Shell(verify))
			m.Crash()
			require.Equal(t, "ok\n200\n", m.Shell(verify))
			m.Unmount()
			require.Equal(t, "ok\n200\n", m.Shell(verify))
		})
	}
}

// Not parallel: the test process holds the database open.
func TestBbolt(t *testing.T) {
	m := harness.Mounted(t)
	bucket, value := []byte("bucket"), []byte(strings.Repeat("value", 1000))
	addAndVerify := func(from, to int) {
		db, err := bbolt.Open(m.Path("cache.db"), 0o600, nil)
		require.NoError(t, err)
		defer db.Close()
		for n := from; n < to; n++ {
			require.NoError(t, db.Update(func(tx *bbolt.Tx) error {
				b, err := tx.CreateBucketIfNotExists(bucket)
				require.NoError(t, err)
				return b.Put(fmt.Append(nil, n), value)
			}))
		}
		require.NoError(t, db.View(func(tx *bbolt.Tx) error {
			for n := range to {
				require.Equal(t, value, tx.Bucket(bucket).Get(fmt.Append(nil, n)))
			}
			return <-tx.Check()
		}))
	}
	addAndVerify(0, 100)
	m.Crash()
	addAndVerify(100, 200)
	m.Unmount()
	addAndVerify(200, 210)
}
