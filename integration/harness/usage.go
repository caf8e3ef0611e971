package harness

import (
	"time"

	"github.com/prometheus/procfs"
	"github.com/stretchr/testify/require"
)

func (m *Mount) process() procfs.Proc {
	process, err := procfs.NewProc(m.Pid())
	require.NoError(m.t, err)
	return process
}

// AnonymousMemory returns the daemon's resident bytes that no file backs.
func (m *Mount) AnonymousMemory() uint64 {
	status, err := m.process().NewStatus()
	require.NoError(m.t, err)
	return status.RssAnon
}

// PeakMemory returns the most [Mount.AnonymousMemory] seen while work runs.
func (m *Mount) PeakMemory(work func()) (peak uint64) {
	process, stop, stopped := m.process(), make(chan struct{}), make(chan struct{})
	go func() {
		defer close(stopped)
		for tick := time.Tick(20 * time.Millisecond); ; {
			if status, err := process.NewStatus(); err == nil {
				peak = max(peak, status.RssAnon)
			}
			select {
			case <-tick:
			case <-stop:
				return
			}
		}
	}()
	defer func() {
		close(stop)
		<-stopped
	}()
	work()
	return
}

// Descriptors returns how many descriptors the daemon has open.
func (m *Mount) Descriptors() int {
	count, err := m.process().FileDescriptorsLen()
	require.NoError(m.t, err)
	return count
}

// ProcessorTime returns how long the daemon has run on a processor.
func (m *Mount) ProcessorTime() time.Duration {
	stat, err := m.process().Stat()
	require.NoError(m.t, err)
	return time.Duration(stat.CPUTime() * float64(time.Second))
}
