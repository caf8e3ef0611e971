package mediator

import (
	"context"
	"fmt"
	"slices"
	"sort"

	"reasonix-mount/store"
	"reasonix-mount/vfs/api"
)

// repair tries its remedies from the one that loses least to the one that loses
// most, and looks again after each, for one damaged chunk can be in many records.
func (m *Mediator) repair(ctx context.Context, found []damage) ([]api.Problem, error) {
	problems := problemsOf(found)
	done := map[string]string{} // by path
	for _, remedy := range []func(damage) (string, error){m.storeAgain, m.revert, m.forget} {
		tried := map[string]string{}
		for _, d := range found {
			how, err := remedy(d)
			if err != nil {
				return nil, fmt.Errorf("repair %s: %w", d.path, err)
			}
			if how != "" {
				tried[d.path] = how
			}
		}
		// Writing back renews the mirror's records. Where it fails, they stay damaged and are reported.
		_ = m.writeBack(ctx)
		_, left, err := m.inspect(ctx)
		if err != nil {
			return nil, err
		}
		worst := worstByPath(left)
		for p, was := range worstByPath(found) {
			if now, damaged := worst[p]; done[p] == "" && (!damaged || now > was) {
				done[p] = tried[p]
			}
		}
		if found = left; len(found) == 0 {
			break
		}
	}
	left := worstByPath(found)
	for i, p := range problems {
		if _, damaged := left[p.Path]; !damaged {
			problems[i].Repaired = true
			if how := done[p.Path]; how != "" {
				problems[i].Detail += "; " + how
			}
		}
	}
	return problems, m.store.Sync()
}

func worstByPath(found []damage) map[string]int {
	worst := map[string]int{}
	for _, d := range slices.Backward(found) {
		worst[d.path] = rankOf(d.record)
	}
	return worst
}

// plainContent returns what the plain file at a path holds, if there is one.
func (m *Mediator) plainContent(p string) (content store.Content, ok bool) {
	if m.mirror.plain == nil || p == "" {
		return content, false
	}
	content, err := m.mirror.plain.Read(p)
	return content, err == nil
}

func (m *Mediator) storeAgain(d damage) (string, error) {
	defer m.holdContent()()
	if _, ok := m.plainContent(d.path); !ok {
		return "", nil
	}
	return "taken back from the plain file", nil
}

// revert gives a file whose content is damaged the latest that can be read.
func (m *Mediator) revert(d damage) (how string, err error) {
	if !store.Nodes.Has(d.record) {
		return "", nil
	}
	err = m.transact(func(tx *txn) error {
		f := m.files[d.record.Key.Number(0)]
		if tx.hold(f); f == nil || f.removed() {
			return nil
		}
		node := f.Node
		next := revision{version: version{How: store.HowRepair}, mtime: f.Mtime}
		err := tx.unlocked(func() (err error) {
			if next.Content, how, err = m.latestSound(d.path, node); how != "" && node.History.ID != 0 {
				next.Lineage, err = m.store.ContinueLineage(store.Snapshot{}, node.History.NextOrigin)
			}
			return err
		})
		if err == nil && how != "" {
			next.nextOrigin = node.History.NextOrigin + uint64(next.Content.Size())
			tx.setContent(f, next, nil)
			m.touchNames(f, nil)
		} else if dir, name := m.place(f); err == nil && f.Unlisted && dir != nil {
			how = "dropped, being folded into a listed copy"
			tx.erase(dir, name)
		}
		return err
	})
	return how, err
}

// latestSound chooses what a damaged file goes back to. how is empty if there is nothing.
func (m *Mediator) latestSound(p string, node store.Node) (content store.Content, how string, err error) {
	verifier := m.store.NewVerifier()
	if verifier.Verify(node.Content) == nil {
		return node.Content, "its bytes were sound, and are a new version", nil
	}
	plain, onDisk := m.plainContent(p)
	if onDisk {
		content, how = plain, "taken back from the plain file"
	}
	versions, err := m.versionsOfRuns(node.History.ID)
	for _, run := range slices.Backward(versions) {
		for _, v := range slices.Backward(run) {
			// The plain file is the version last written back, so none before it is better.
			snapshot, err := m.store.VersionOf(node.History, node.Snapshot(), v.Version)
			if err != nil || verifier.Verify(snapshot.Content) != nil {
				continue
			}
			record, _, _ := store.Mirrors.Get(m.store, store.Key(p))
			if onDisk && v.At <= record.Stamp.Ctime {
				if longer, _ := m.store.HasPrefix(snapshot.Content, plain); !longer {
					return content, how, nil
				}
			}
			return snapshot.Content, fmt.Sprintf("went back to revision %d", v.key.Number(1)), nil
		}
	}
	return content, how, err
}

type keyedVersion struct {
	key store.Key
	store.Version
}

// versionsOfRuns returns the versions of a history, run by run.
func (m *Mediator) versionsOfRuns(history uint64) (runs [][]keyedVersion, err error) {
	err = store.Versions.Scan(m.store, store.KeyOf(history), func(key store.Key, v store.Version) error {
		if len(runs) == 0 || runs[len(runs)-1][0].Run != v.Run {
			runs = append(runs, nil)
		}
		runs[len(runs)-1] = append(runs[len(runs)-1], keyedVersion{key, v})
		return nil
	})
	return runs, err
}

// forget drops what cannot be read and is not a file's content.
func (m *Mediator) forget(d damage) (how string, err error) {
	if d.record == (store.RecordID{}) || store.Nodes.Has(d.record) || store.Mirrors.Has(d.record) {
		return "", nil
	}
	if store.Families.Has(d.record) || store.Copies.Has(d.record) {
		return "made anew", m.recovery.ledger.Rebuild(d.record.Key)
	}
	if store.Trash.Has(d.record) {
		return "dropped", m.eraseTrashed(slices.DeleteFunc(m.allTrashed(), func(e *trashed) bool { return e.key != d.record.Key }))
	}
	return "dropped", m.transact(func(tx *txn) error {
		switch {
		case store.Runs.Has(d.record):
			return tx.trimRun(d.record.Key)
		case store.Views.Has(d.record):
			// Their next saves are blind, which keeps what they displace.
			if s := m.stories[d.record.Key.Number(0)]; s != nil {
				for p := range s.writers {
					tx.dropViews(s, p)
				}
			}
		}
		tx.records.Drop(d.record)
		return nil
	})
}

// trimRun keeps those versions of a run that end before its damage.
func (tx *txn) trimRun(key store.Key) error {
	st := tx.m.store
	runs, err := tx.m.versionsOfRuns(key.Number(0))
	if err != nil {
		return err
	}
	var versions []keyedVersion
	if i := slices.IndexFunc(runs, func(run []keyedVersion) bool { return run[0].Run == key.Number(1) }); i >= 0 {
		versions = runs[i]
	}
	whole, _, err := store.Runs.Get(st, key)
	verifier, kept := st.NewVerifier(), whole
	if err != nil || verifier.Verify(whole.Lineage) != nil {
		whole = store.Snapshot{}
	}
	sound := sort.Search(len(versions), func(i int) bool {
		content, err := st.Slice(whole.Content, 0, versions[i].Size)
		if err != nil || content.Size() < versions[i].Size || verifier.Verify(content) != nil {
			return true
		}
		kept.Content = content
		return false
	})
	for _, v := range versions[sound:] {
		store.Versions.Delete(&tx.records, v.key)
	}
	if store.Runs.Delete(&tx.records, key); sound > 0 {
		kept.Lineage = whole.Lineage
		store.Runs.Put(&tx.records, key, &kept)
	}
	return nil
}
