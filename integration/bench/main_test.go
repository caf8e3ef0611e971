package bench

import (
	"flag"
	"fmt"
	"os"
	"testing"

	"github.com/stretchr/testify/require"
	"golang.org/x/sys/unix"

	"reasonix-mount/integration/harness"
)

const (
	kilobyte = 1 << 10
	megabyte = 1 << 20
	gigabyte = 1 << 30

	seed    = 1
	session = "s.jsonl"
)

var quick = flag.Bool("quick", false, "take fewer samples, with smaller inputs")

// sized chooses between a full run's amount and a quick one's.
func sized[T any](full, reduced T) T {
	if *quick {
		return reduced
	}
	return full
}

func TestMain(m *testing.M) {
	if job := os.Getenv(workerVariable); job != "" {
		runWorker(job, os.Args[1], os.Args[2])
		return
	}
	harness.Main(m)
	printTables()
}

func BenchmarkRows(b *testing.B) {
	var stat unix.Statfs_t
	require.NoError(b, unix.Statfs(os.TempDir(), &stat))
	require.EqualValues(b, unix.EXT4_SUPER_MAGIC, stat.Type, "%s is not on ext4: set TMPDIR", os.TempDir())

	for _, row := range append(workRows(), otherRows...) {
		b.Run(row.name, func(b *testing.B) {
			require.Equal(b, 1, b.N, "use -benchtime 1x, as scripts/bench does")
			unix.Sync() // what the last row left dirty is not this one's cost
			row.measure(b)
		})
	}
}

type row struct {
	name    string
	measure func(*testing.B)
}

var otherRows = []row{
	{"disk-bytes", diskBytes},
	{"append-1GB", appendToHugeFile},
	{"memory-1GB-save", memoryOfHugeSave},
	{"idle", idleCosts},
	{"big-directory", bigDirectory},
	{"store-size", storeSize},
	{"other-calls", otherCalls},
}

// check stops the run at a failed file call. It costs nothing worth measuring.
func check(err error) {
	if err != nil {
		panic(fmt.Errorf("benchmark: %w", err))
	}
}

func must[T any](value T, err error) T {
	check(err)
	return value
}
