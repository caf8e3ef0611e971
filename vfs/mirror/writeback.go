package mirror

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"

	"reasonix-mount/store"
)

// maxPasses bounds how often one write-back starts over because the disk has
// changed under it, or a file has become a directory.
const maxPasses = 4

func (m *Mirror) writeBack(ctx context.Context) (err error) {
	for round := range maxPasses {
		if !m.known {
			// A marker that is lost under a running mount must not undo its work.
			if err := m.takeIn(ctx, m.takenIn); err != nil {
				return err
			}
		}
		p := m.newPass()
		if err = p.run(ctx, round == 0); m.known && (err != nil || len(p.later) == 0) {
			break
		}
	}
	return err
}

// run writes back what has changed. If cautious, it writes nothing once it has
// seen a foreign change, so that a session is judged as a whole.
func (p *pass) run(ctx context.Context, cautious bool) error {
	defer p.tree.Hold()()
	changed := p.tree.Changed(slices.Collect(maps.Keys(p.pending)))
	// Until they are known to be done, all stay pending.
	for _, entry := range changed {
		p.pending[entry.Path] = true
	}
	steps, err := p.plan(changed)
	if err != nil {
		return err
	}
	if cautious && slices.ContainsFunc(steps, func(s *step) bool { return errors.Is(s.err, errChanged) }) {
		p.known = false
		return errChanged
	}
	if len(steps) > 0 {
		if err := p.carryOut(ctx, steps); err != nil {
			p.known = false // intents may be left
			return err
		}
	}
	p.pending = maps.Clone(p.later)
	var failed []error
	for _, s := range steps {
		if s.err != nil {
			p.pending[s.want.Path] = true
			p.known = p.known && !errors.Is(s.err, errChanged)
			failed = append(failed, s.err)
		}
	}
	if err = p.expireParked(func(name string) bool { return p.steps[name] != nil }); len(failed) > 0 {
		return summarize(failed)
	}
	clear(p.vacated)
	return err
}

// errHeldBack marks a step that waits for another, which has failed.
var errHeldBack = errors.New("held back")

// summarize picks the error that says most: a full disk, or else the first cause.
func summarize(failed []error) error {
	first := slices.IndexFunc(failed, isFull)
	if first < 0 {
		first = max(0, slices.IndexFunc(failed, func(err error) bool { return !errors.Is(err, errHeldBack) }))
	}
	if len(failed) == 1 {
		return failed[first]
	}
	return fmt.Errorf("%w (and %d more)", failed[first], len(failed)-1)
}

// carryOut follows the order that the package comment explains.
func (p *pass) carryOut(ctx context.Context, steps []*step) error {
	if err := p.stageAll(ctx, steps); err != nil {
		return err
	}
	steps = slices.DeleteFunc(slices.Clone(steps), func(s *step) bool { return s.err != nil })
	if len(steps) == 0 {
		return p.clearStaging()
	}
	if err := p.commitRecords(steps); err != nil {
		return err
	}
	if err := p.advance(); err != nil {
		return err
	}
	p.applyAll(steps)
	names := make([]string, len(steps))
	for i, s := range steps {
		names[i] = s.want.Path
	}
	if err := p.disk.Sync(names); err != nil {
		return err
	}
	for _, s := range steps {
		if err := p.conclude(s); err != nil {
			return err
		}
	}
	if err := p.commitRecords(steps); err != nil {
		return err
	}
	return p.clearStaging()
}

func (p *pass) commitRecords(steps []*step) error {
	tx := new(store.Tx)
	for batch := range slices.Chunk(steps, batchFiles) {
		for _, s := range batch {
			putRecord(tx, s.want.Path, s.record)
		}
		if err := p.st.Commit(tx); err != nil {
			return err
		}
	}
	return nil
}
