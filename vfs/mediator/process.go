package mediator

import (
	"time"

	"reasonix-mount/store"
	"reasonix-mount/vfs/proc"
)

// process is a writer or reader. There is one value per process, so pointers
// compare. A nil process is the mediator itself. Only its ID may be read without mu.
type process struct {
	proc.Process
	grandparent int
	stories     map[*story]struct{} // those in which it has views
	// authored says that it wrote a file, which someone may yet rename.
	authored bool
	// wholeAppends counts its appends, until one ends inside a line; then it is -1.
	wholeAppends int
	goneAt       time.Time // when it was first found to have ended
}

// known reports whether p can be recognised in a later call.
func (p *process) known() bool { return p != nil && p.PID != 0 }

func (p *process) is(pid int) bool { return p.known() && p.PID == pid }

// appendsWholeLines reports whether p has a record of leaving nothing for a close to do.
func (p *process) appendsWholeLines() bool { return p.known() && p.wholeAppends >= 8 }

func (p *process) version(how store.How) version {
	if p == nil {
		return version{How: how}
	}
	return version{How: how, PID: p.PID, Command: p.Command}
}

func (p *process) descendsFrom(other *process) bool {
	return p.known() && other.known() && (p.Parent == other.PID || p.grandparent == other.PID)
}

type knownThread struct {
	process *process
	until   time.Time
}

// threadMemory is far shorter than it takes the kernel to use a thread id again.
const threadMemory = 500 * time.Millisecond

// identify returns the process behind a call. It may release mu. It must not be
// used in Flush, where reading a process's state can deadlock.
func (tx *txn) identify(c Caller) *process {
	m, now := tx.m, time.Now()
	if t, ok := m.threads[c.Thread]; ok && now.Before(t.until) {
		return t.process
	}
	var found proc.Process
	var ok bool
	if c.Thread != 0 {
		_ = tx.unlocked(func() error {
			found, ok = proc.OfThread(c.Thread)
			return nil
		})
	}
	if !ok {
		return &process{}
	}
	p := m.process(found)
	if p.grandparent == 0 {
		var parent proc.Process
		_ = tx.unlocked(func() error {
			parent, _ = proc.Find(found.Parent)
			return nil
		})
		p.grandparent = max(parent.Parent, 1)
	}
	p.Command = found.Command // it changes with exec
	m.threads[c.Thread] = knownThread{p, now.Add(threadMemory)}
	return p
}

func (m *Mediator) process(found proc.Process) *process {
	p := m.processes[found.ID]
	if p == nil {
		p = &process{Process: found}
		m.processes[found.ID] = p
	}
	return p
}

// The views of a process outlive it a little: for the next command of its
// pipeline, and longer for whoever renames a file that it wrote.
const (
	pipelineMemory = 30 * time.Second
	authorMemory   = 10 * time.Minute
)

func (tx *txn) forgetProcesses(now time.Time) {
	m := tx.m
	var running []*process
	for _, p := range m.processes {
		memory := pipelineMemory
		if p.authored && len(p.stories) > 0 {
			memory = authorMemory
		}
		switch {
		case p.goneAt.IsZero():
			running = append(running, p)
		case now.Sub(p.goneAt) > memory:
			delete(m.processes, p.ID)
			for s := range p.stories {
				tx.dropViews(s, p)
			}
		}
	}
	var gone []*process
	_ = tx.unlocked(func() error {
		for _, p := range running {
			if !p.Alive() {
				gone = append(gone, p)
			}
		}
		return nil
	})
	for _, p := range gone {
		p.goneAt = now
	}
}
