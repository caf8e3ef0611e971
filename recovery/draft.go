package recovery

import (
	"crypto/rand"
	"encoding/hex"
	"path"
	"slices"
	"time"

	"reasonix-mount/recovery/reasonix"
	"reasonix-mount/store"
)

// draft is a plan in the making. It shows the family as the plan would leave it.
type draft struct {
	Plan
	*Ledger
	now time.Time
	// err is the first failure. What is planned after it is never committed.
	err error
	// touched says that Family may differ from its record.
	touched bool
	// standing caches the messages of the source.
	standing *text
}

func (l *Ledger) draft(source store.Place) *draft {
	family := l.families[source].Clone()
	family.Source = source
	return &draft{Ledger: l, now: time.Now(), Plan: Plan{Family: family, Copies: map[string]*store.Copy{}}}
}

func (d *draft) fail(err error) {
	if d.err == nil {
		d.err = err
	}
}

func (d *draft) idle() bool {
	return !d.touched && d.Notice == nil && len(d.Steps)+len(d.Copies)+len(d.Audit) == 0
}

func (d *draft) place(name string) store.Place { return d.Family.Source.Sibling(name) }

func (d *draft) path(name string) string {
	p, _ := d.tree.Path(d.place(name)) // without a directory there is no file either
	return p
}

func (d *draft) stat(name string) (File, bool) { return d.tree.Stat(d.place(name)) }

func (d *draft) record(name string) (store.Copy, bool) {
	if c, changed := d.Copies[name]; changed {
		if c == nil {
			return store.Copy{}, false
		}
		return *c, true
	}
	c, ok := d.copies[d.place(name)]
	return c, ok
}

func (d *draft) put(c store.Copy) { d.Copies[c.Name] = &c }

// hasLease reports whether a client has the copy open as its session.
func (d *draft) hasLease(name string) bool {
	lease, _ := d.stat(reasonix.LeaseOf(name))
	return lease.Locked
}

// files yields a copy and those of its sidecars that exist.
func (d *draft) files(name string) func(yield func(string, File) bool) {
	names := []string{name}
	if isTranscript(name) {
		names = append(names, reasonix.SidecarsOf(name)...)
	}
	return func(yield func(string, File) bool) {
		for _, name := range names {
			if file, ok := d.stat(name); ok && !yield(name, file) {
				return
			}
		}
	}
}

func (d *draft) inUse(name string) bool {
	for _, file := range d.files(name) {
		if file.Open || file.Locked {
			return true
		}
	}
	return false
}

// show lists or unlists a copy with its sidecars, whatever was planned for them before.
func (d *draft) show(name string, listed bool) {
	op := Unlist
	if listed {
		op = List
	}
	for name, file := range d.files(name) {
		d.Steps = slices.DeleteFunc(d.Steps, func(s Step) bool { return s.Name == name && s.Op <= Unlist })
		if file.Unlisted == listed {
			d.Steps = append(d.Steps, Step{Op: op, Name: name})
		}
	}
}

// unlist hides a copy, whose retention starts now.
func (d *draft) unlist(c store.Copy, outcome store.Outcome) {
	c.Listed, c.Since, c.Messages = false, d.now, store.Content{}
	d.put(c)
	d.show(c.Name, false)
	d.audit(store.ModeCopy, outcome, c.Name)
}

// audit adds a line about the source and, if one is named, a copy of it.
func (d *draft) audit(mode store.Mode, outcome store.Outcome, copyName string) *store.AuditEntry {
	entry := store.AuditEntry{At: d.now, Mode: mode, Outcome: outcome, Path: d.sessionPath()}
	if copyName != "" {
		entry.RecoveryBranchID = Stem(copyName)
	}
	d.Audit = append(d.Audit, entry)
	return &d.Audit[len(d.Audit)-1]
}

// Stem returns a file's name without its directory and extension, which is how
// Reasonix names a branch.
func Stem(p string) string {
	name := path.Base(p)
	return name[:len(name)-len(path.Ext(name))]
}

func newID() string {
	var id [8]byte
	_, _ = rand.Read(id[:]) // never fails
	return hex.EncodeToString(id[:])
}
