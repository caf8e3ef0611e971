package recovery

import (
	"cmp"
	"errors"
	"maps"
	"path"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"reasonix-mount/recovery/reasonix"
	"reasonix-mount/store"
)

// writeGrace is how long an open file that cannot be read is taken to be in mid-write.
const writeGrace = time.Second

// Inbox collects what file calls leave for recovery. Its lock is a leaf, so it
// may be filled from inside any transaction.
type Inbox struct {
	// unsettled stays set until a Settle has finished with all that came before.
	unsettled atomic.Bool

	mu         sync.Mutex
	notices    []store.Notice
	lastNumber uint64
	written    map[store.Place]store.Writer
}

// Post puts a notice in tx, and queues it. The tree must not let a plan be
// committed before tx is.
func (in *Inbox) Post(tx *store.Tx, n store.Notice) {
	in.mu.Lock()
	defer in.mu.Unlock()
	n.Number = in.lastNumber + 1
	store.Notices.Put(tx, store.KeyOf(n.Number), &n)
	in.queue(n)
}

func (in *Inbox) queue(n store.Notice) {
	in.lastNumber = n.Number
	in.notices = append(in.notices, n)
	in.unsettled.Store(true)
}

// Touch says that a name appeared, was written or was renamed away. It ignores
// those that are not a copy's or its sidecars'.
func (in *Inbox) Touch(at store.Place, writer store.Writer) {
	name, ok := CopyOf(at.Name)
	if !ok {
		return
	}
	in.mu.Lock()
	defer in.mu.Unlock()
	if in.written == nil {
		in.written = map[store.Place]store.Writer{}
	}
	at = at.Sibling(name)
	in.written[at] = cmp.Or(writer, in.written[at])
	in.unsettled.Store(true)
}

// Unsettled reports whether [Ledger.Settle] has something to do.
func (in *Inbox) Unsettled() bool { return in.unsettled.Load() }

func (in *Inbox) drain() ([]store.Notice, map[store.Place]store.Writer) {
	in.mu.Lock()
	defer in.mu.Unlock()
	notices, written := in.notices, in.written
	in.notices, in.written = nil, nil
	return notices, written
}

// finish takes back the notices that could not be answered yet.
func (in *Inbox) finish(unanswered []store.Notice) {
	in.mu.Lock()
	defer in.mu.Unlock()
	in.notices = append(unanswered, in.notices...)
	in.unsettled.Store(len(in.notices)+len(in.written) > 0)
}

// Settle answers every notice and judges every copy written so far. What fails
// does not hold up other families.
func (l *Ledger) Settle() error {
	if !l.Inbox.Unsettled() {
		return nil
	}
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.settle()
}

func (l *Ledger) settle() (failure error) {
	notices, written := l.Inbox.drain()
	var unanswered []store.Notice
	for _, n := range notices {
		source := l.sourceOf(n.Place)
		err := l.change(source, func(d *draft) { d.answer(n) })
		if why := err; why != nil && !errors.Is(why, ErrChanged) {
			err = l.change(source, func(d *draft) { d.keepApart(n, why) })
		}
		if err != nil {
			unanswered, failure = append(unanswered, n), err
		}
	}
	for source, names := range l.byFamily(written) {
		for batch := range slices.Chunk(names, batchSize) {
			err := l.change(source, func(d *draft) {
				for _, name := range batch {
					d.judge(name, written[d.place(name)], false)
				}
				d.refresh()
			})
			// What cannot be folded stays as it is, until it is written again.
			if failure = cmp.Or(err, failure); errors.Is(err, ErrChanged) {
				for _, name := range batch {
					l.Inbox.Touch(source.Sibling(name), written[source.Sibling(name)])
				}
			}
		}
	}
	l.Inbox.finish(unanswered)
	return failure
}

// byFamily sorts written copies by source, the oldest of each first.
func (l *Ledger) byFamily(written map[store.Place]store.Writer) map[store.Place][]string {
	families := map[store.Place][]string{}
	modified := map[store.Place]time.Time{}
	for at, writer := range written {
		source := l.rehome(at)
		if p, _ := l.tree.Path(at); source == at || reasonix.Archived(p) {
			continue // no copy after all, or one that Reasonix has put away
		}
		s := l.draft(source).sight(at.Name)
		if l.inMidWrite(s.file) || l.inMidWrite(s.log) {
			l.Inbox.Touch(at, writer)
			continue
		}
		families[source], modified[at] = append(families[source], at.Name), s.file.Modified
	}
	for source, names := range families {
		slices.SortFunc(names, func(a, b string) int {
			return cmp.Or(modified[source.Sibling(a)].Compare(modified[source.Sibling(b)]), cmp.Compare(a, b))
		})
	}
	return families
}

// inMidWrite reports whether a file ends in a line that is still being written.
func (l *Ledger) inMidWrite(file File) bool {
	if !file.Open || file.Content.Size() == 0 || time.Since(file.Modified).Abs() > writeGrace {
		return false
	}
	var last [1]byte
	_, _ = l.st.ReadAt(file.Content, last[:], file.Content.Size()-1) // judging reports a failure
	return last[0] != '\n'
}

// sourceOf returns the first source of a copy, and any other file itself.
func (l *Ledger) sourceOf(at store.Place) store.Place {
	if c, ok := l.copies[at]; ok {
		return at.Sibling(c.Source)
	}
	return l.namedSource(at)
}

// namedSource is sourceOf for a file that has no record.
func (l *Ledger) namedSource(at store.Place) store.Place {
	source := at
	if p, ok := l.tree.Path(at); ok {
		if p, ok := reasonix.SourceOf(l.tree.FS(), p); ok {
			source = at.Sibling(path.Base(p))
		}
	}
	for _, name := range append([]string{source.Name}, otherSources(at.Name)...) {
		if file, _ := l.tree.Stat(at.Sibling(name)); file.Regular && name != at.Name {
			return at.Sibling(name)
		}
	}
	return source
}

// rehome returns the source of a copy. If that was a guess from the name, and
// the sidecar that tells better has come since, the copy changes family.
func (l *Ledger) rehome(at store.Place) store.Place {
	source := l.sourceOf(at)
	c := l.copies[at]
	if _, exists := l.tree.Stat(source); exists || !c.Listed || c.Own {
		return source
	}
	better := l.namedSource(at)
	if _, exists := l.tree.Stat(better); !exists || better == at {
		return source
	}
	err := l.change(source, func(d *draft) {
		leaving := c
		d.leave(&leaving, false)
		d.Copies[at.Name] = nil
	})
	if err != nil {
		return source
	}
	return better
}

// Review is Settle after files have changed without a word, as in an import.
// Its caller touches the names that exist; this finds those that have gone.
func (l *Ledger) Review() error {
	l.mu.Lock()
	defer l.mu.Unlock()
	for at, c := range l.copies {
		if c.Listed {
			l.Inbox.Touch(at, store.Writer{})
		}
	}
	return l.settle()
}

// Tick does what time and other processes' exits call for. It costs nothing
// when nothing is pending.
func (l *Ledger) Tick(processes Processes, stalls []Stall) error {
	errs := []error{l.Settle(), l.followWriters(processes)}
	l.mu.Lock()
	defer l.mu.Unlock()
	errs = append(errs, l.followStalls(processes, stalls))
	for _, source := range slices.Collect(maps.Keys(l.leased)) {
		errs = append(errs, l.change(source, (*draft).refresh))
	}
	if time.Now().After(l.nextExpiry) {
		errs = append(errs, l.expire())
	}
	return errors.Join(errs...)
}
