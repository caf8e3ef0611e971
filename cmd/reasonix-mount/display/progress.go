package display

import (
	"cmp"
	"sync"
	"time"

	"github.com/schollz/progressbar/v3"

	"reasonix-mount/vfs/api"
)

// redraw is also how long work must take before it is shown at all.
const redraw = 100 * time.Millisecond

// Meter shows progress on a terminal, and nothing elsewhere.
type Meter struct {
	out *Printer

	mu    sync.Mutex // guards what follows
	task  api.Step   // the latest step, with Done left at zero
	since time.Time
	bar   *progressbar.ProgressBar
}

// NewMeter draws on out.
func NewMeter(out *Printer) *Meter { return &Meter{out: out} }

// Step is an [api.Progress].
func (m *Meter) Step(step api.Step) {
	if !m.out.Terminal {
		return
	}
	m.mu.Lock()
	defer m.mu.Unlock()
	if m.since.IsZero() {
		m.since = time.Now()
	}
	if time.Since(m.since) < redraw {
		return
	}
	done := step.Done
	if step.Done = 0; m.bar == nil || step != m.task {
		m.erase()
		m.task = step
		m.bar = progressbar.NewOptions64(cmp.Or(step.Total, -1),
			progressbar.OptionSetWriter(m.out),
			progressbar.OptionSetDescription(Line(step.Task)),
			progressbar.OptionShowBytes(step.Bytes),
			progressbar.OptionShowCount(),
			progressbar.OptionShowTotalBytes(step.Total > 0),
			progressbar.OptionSetWidth(20),
			progressbar.OptionThrottle(redraw),
			progressbar.OptionSetSpinnerChangeInterval(0),
			progressbar.OptionClearOnFinish())
	}
	_ = m.bar.Set64(done) // fails only past the total, or on a terminal that has gone
}

// Clear erases the meter, to make way for other output.
func (m *Meter) Clear() {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.erase()
	m.since = time.Time{}
}

func (m *Meter) erase() {
	if m.bar != nil {
		_ = m.bar.Clear()
		m.bar = nil
	}
}
