package mediator

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"path"
	"slices"

	"reasonix-mount/recovery/reasonix"
	"reasonix-mount/store"
	"reasonix-mount/vfs/api"
)

// damage is a record that cannot be read, holds content that cannot, or
// contradicts another.
type damage struct {
	record store.RecordID
	path   string // of the file that it belongs to, if that is known
	detail string
}

// Check implements [api.Checker].
func (m *Mediator) Check(ctx context.Context, req api.CheckRequest) (api.CheckResult, error) {
	result, found, err := m.inspect(ctx)
	if err != nil {
		return result, err
	}
	if req.Repair && len(found) > 0 {
		if result.Problems, err = m.repair(ctx, found); err != nil {
			return result, err
		}
	} else {
		result.Problems = problemsOf(found)
	}
	var sessions []api.Problem
	sessions, result.Notes, err = m.checkSessions(ctx, req.Repair)
	for _, p := range sessions {
		// Any program may write any bytes to a transcript, so odd ones are not damage.
		if req.Repair || reasonix.IsSessionLog(m.rootName+"/"+p.Path) {
			result.Problems = append(result.Problems, p)
		} else {
			p.Detail += "; --repair would mend it"
			result.Notes = append(result.Notes, p)
		}
	}
	return result, err
}

// problemsOf reports each file once, however many of its records share the damage.
func problemsOf(found []damage) []api.Problem {
	problems := []api.Problem{}
	for i, d := range found {
		if i == 0 || d.path == "" || d.path != found[i-1].path {
			problems = append(problems, api.Problem{Path: d.path, Detail: d.detail})
		}
	}
	return problems
}

// inspection is one reading of the whole store.
type inspection struct {
	m        *Mediator
	verifier *store.Verifier
	found    []damage
}

// inspect returns the damage by path, a file's own record first.
func (m *Mediator) inspect(ctx context.Context) (result api.CheckResult, found []damage, err error) {
	defer m.holdContent()()
	in := inspection{m: m, verifier: m.store.NewVerifier()}
	contents := in.walkTree()
	for _, content := range contents {
		result.Bytes += content.Size()
	}
	// This only shows progress: the records' turn comes next, and skips what is sound.
	step := api.Step{Task: "Checking", Total: result.Bytes, Bytes: true}
	for _, content := range contents {
		if err := ctx.Err(); err != nil {
			return result, nil, err
		}
		_ = in.verifier.Verify(content)
		step.Done += content.Size()
		api.ProgressOf(ctx)(step)
	}
	result.Files = len(contents)
	if err := in.verifyRecords(); err != nil {
		return result, nil, err
	}
	if result.Versions, err = in.verifyVersions(); err != nil {
		return result, nil, err
	}
	slices.SortStableFunc(in.found, func(a, b damage) int {
		return cmp.Or(cmp.Compare(a.path, b.path), cmp.Compare(rankOf(a.record), rankOf(b.record)))
	})
	return result, in.found, nil
}

func rankOf(record store.RecordID) int {
	switch {
	case store.Nodes.Has(record):
		return 0
	case store.Runs.Has(record), store.Versions.Has(record):
		return 1
	}
	return 2
}

// walkTree returns the contents of the regular files, and notes the nodes that
// no path leads to. Loading the tree has shown that every link has its directory.
func (in *inspection) walkTree() (contents []store.Content) {
	m := in.m
	m.mu.Lock()
	defer m.mu.Unlock()
	unreached := maps.Clone(m.files)
	var walk func(f *file)
	walk = func(f *file) {
		if unreached[f.inode] == nil {
			if f.IsDir() {
				in.found = append(in.found, damage{detail: fmt.Sprintf("directory %d has two names", f.inode)})
			}
			return
		}
		if delete(unreached, f.inode); f.IsRegular() {
			contents = append(contents, f.Content)
		} else if f.IsDir() {
			for _, e := range f.dir.entries {
				walk(e.file)
			}
		}
	}
	walk(m.root)
	for inode := range unreached {
		in.found = append(in.found, damage{detail: fmt.Sprintf("no path leads to inode %d", inode)})
	}
	return contents
}

func (in *inspection) verifyRecords() error {
	var found []damage
	err := in.verifier.VerifyRecords(func(table byte, key store.Key, cause error) {
		found = append(found, damage{record: store.RecordID{Table: table, Key: key}, detail: cause.Error()})
	})
	m := in.m
	m.mu.Lock()
	defer m.mu.Unlock()
	histories := m.histories()
	for _, d := range found {
		var f *file
		what := "what recovery keeps of it"
		switch key := d.record.Key; {
		case store.Nodes.Has(d.record):
			f, what = m.files[key.Number(0)], "its content"
		case store.Mirrors.Has(d.record):
			d.path, what = string(key), "the version last written back"
		case store.Families.Has(d.record), store.Copies.Has(d.record):
			if at := store.PlaceOf(key); m.files[at.Dir] != nil {
				d.path = m.pathIn(m.files[at.Dir], at.Name)
			}
		case store.Trash.Has(d.record):
			if trashed, _, err := store.Trash.Get(m.store, key); err == nil {
				d.path, what = path.Join(".mount/trash", trashed.Path), "its content"
			}
		case store.Runs.Has(d.record), store.Versions.Has(d.record):
			f, what = histories()[key.Number(0)], "an earlier version"
		case store.Views.Has(d.record), store.Stages.Has(d.record):
			f, what = histories()[key.Number(0)], "a version that a running program works with"
		}
		if f != nil {
			d.path = path.Clean(m.pathOf(f))
		}
		d.detail = fmt.Sprintf("%s cannot be read (%s)", what, d.detail)
		in.found = append(in.found, d)
	}
	return err
}

// verifyVersions counts the versions, and notes those that their run is too short for.
func (in *inspection) verifyVersions() (count int, err error) {
	m := in.m
	m.mu.Lock()
	histories := m.histories()()
	m.mu.Unlock()
	// Writers go on meanwhile, so a version is only suspect until it is looked at under mu.
	var suspects []store.Key
	var run store.Key
	var size int64
	err = store.Versions.Scan(m.store, "", func(key store.Key, v store.Version) error {
		count++
		if f := histories[key.Number(0)]; f != nil {
			if own := store.KeyOf(key.Number(0), v.Run); own != run {
				run = own
				size, _ = m.sizeOfRun(f, key)
			}
			if v.Size > size {
				suspects = append(suspects, key)
			}
		}
		return nil
	})
	for _, key := range suspects {
		f := histories[key.Number(0)]
		if _, cause := m.sizeOfRun(f, key); cause != nil {
			m.mu.Lock()
			in.found = append(in.found, damage{store.Versions.ID(key), m.pathOf(f), cause.Error()})
			m.mu.Unlock()
		}
	}
	if errors.Is(err, store.ErrCorrupt) {
		err = nil // verifyRecords has reported it
	}
	return count, err
}

// sizeOfRun returns the length of the run that a version of f belongs to, and an
// error if it cannot hold that version.
func (m *Mediator) sizeOfRun(f *file, key store.Key) (int64, error) {
	m.mu.Lock()
	defer m.mu.Unlock()
	v, found, err := store.Versions.Get(m.store, key)
	if !found || err != nil || f.History.ID != key.Number(0) {
		return 0, err
	}
	run, err := m.store.RunOf(f.History, f.Snapshot(), v.Run)
	if err == nil && (v.Size > run.Content.Size() || key.Number(1) > f.History.Revision) {
		err = fmt.Errorf("revision %d is not part of its history", key.Number(1))
	}
	return run.Content.Size(), err
}
