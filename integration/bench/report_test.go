package bench

import (
	"fmt"
	"math"
	"slices"
	"strings"
	"time"
)

// table is a Markdown table.
type table struct {
	header []string
	rows   [][]string
}

var (
	workTable  = table{header: []string{"Work: median (p99)", "Samples", "Mount", "ext4", "bindfs", "gocryptfs", "Ratio (target)", "Holds"}}
	costTable  = table{header: []string{"Cost", "Measured", "At most", "Holds"}}
	callsTable = table{header: []string{"Call: median", "Usual size", "Ten times that", "Growth"}}
)

func (t *table) add(cells ...string) { t.rows = append(t.rows, cells) }

func printTables() {
	for _, t := range []table{workTable, costTable, callsTable} {
		if len(t.rows) == 0 {
			continue
		}
		fmt.Println()
		for _, cells := range slices.Concat([][]string{t.header, slices.Repeat([]string{"---"}, len(t.header))}, t.rows) {
			fmt.Println("| " + strings.Join(cells, " | ") + " |")
		}
	}
}

func verdict(holds bool) string {
	if holds {
		return "yes"
	}
	return "**no**"
}

// samples are the times that one operation took.
type samples []time.Duration

// take times an operation.
func (s *samples) take(operation func()) { *s = append(*s, timed(operation)) }

func timed(operation func()) time.Duration {
	start := time.Now()
	operation()
	return time.Since(start)
}

// quantile uses the nearest rank: with under 100 samples, p99 is the slowest.
func (s samples) quantile(q float64) time.Duration {
	return slices.Sorted(slices.Values(s))[int(math.Ceil(q*float64(len(s))))-1]
}

func (s samples) median() time.Duration { return s.quantile(0.5) }

func (s samples) String() string {
	return fmt.Sprintf("%s (%s)", short(s.median()), short(s.quantile(0.99)))
}

// short gives a duration to three digits.
func short(d time.Duration) string {
	unit := time.Duration(1)
	for d/unit >= 1000 {
		unit *= 10
	}
	return d.Round(unit).String()
}

func ratio[N time.Duration | int64](a, b N) float64 { return float64(a) / float64(b) }
