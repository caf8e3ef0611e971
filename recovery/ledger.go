package recovery

import (
	"cmp"
	"errors"
	"maps"
	"slices"
	"sync"
	"time"

	"reasonix-mount/store"
)

// Limits bound the copies and episodes of each source.
type Limits struct {
	ThrottleWindow time.Duration
	MaxCopies      int
	Retention      time.Duration
	StallTimeout   time.Duration
}

const (
	// batchSize is how many copies one plan deals with. Each may have a dozen
	// sidecars, and a transaction is of bounded size.
	batchSize = 16
	// maxAttempts is how often a plan is made before a busy writer wins.
	maxAttempts = 16
)

// Ledger knows every copy and episode of a mount.
type Ledger struct {
	Inbox Inbox
	Watch Watch

	st     *store.Store
	tree   Tree
	limits Limits

	// mu guards what follows, from the making of a plan to its commit. It is
	// taken before any lock of the tree, so never inside a file call's transaction.
	mu       sync.Mutex
	families map[store.Place]store.Family
	members  map[store.Place]map[string]bool // the names of each source's copies
	copies   map[store.Place]store.Copy
	episodes map[string]store.Place // the source of each open episode
	// leased holds the sources with a copy that is listed only for its lease.
	leased     map[store.Place]bool
	nextExpiry time.Time
}

// Load returns the ledger that st holds. Its caller must then touch every name
// in the tree, so that what was written but not yet judged is found.
func Load(st *store.Store, tree Tree, limits Limits) (*Ledger, error) {
	l := &Ledger{
		st: st, tree: tree, limits: limits,
		families: map[store.Place]store.Family{}, members: map[store.Place]map[string]bool{},
		copies: map[store.Place]store.Copy{}, episodes: map[string]store.Place{}, leased: map[store.Place]bool{},
	}
	return l, errors.Join(
		store.Families.Scan(st, "", func(_ store.Key, family store.Family) error {
			l.setFamily(family)
			return nil
		}),
		store.Copies.Scan(st, "", func(_ store.Key, c store.Copy) error {
			l.setCopy(c.Place, &c)
			return nil
		}),
		store.Notices.Scan(st, "", func(_ store.Key, n store.Notice) error {
			l.Inbox.queue(n)
			return nil
		}),
	)
}

// change plans a change to one family and commits it.
func (l *Ledger) change(source store.Place, plan func(*draft)) (err error) {
	for range maxAttempts {
		d := l.draft(source)
		plan(d)
		if d.fold(); d.err != nil {
			return d.err
		}
		if d.idle() {
			return nil
		}
		if err = l.tree.Commit(&d.Plan); err == nil {
			l.apply(&d.Plan)
		}
		if !errors.Is(err, ErrChanged) {
			break
		}
	}
	return err
}

func (l *Ledger) apply(plan *Plan) {
	l.setFamily(plan.Family)
	for name, c := range plan.Copies {
		l.setCopy(plan.Family.Source.Sibling(name), c)
	}
}

func (l *Ledger) setFamily(family store.Family) {
	source := family.Source
	for _, e := range l.families[source].Episodes {
		delete(l.episodes, e.ID)
	}
	delete(l.leased, source)
	if family.Empty() {
		delete(l.families, source)
		return
	}
	l.families[source] = family
	for _, e := range family.Episodes {
		l.episodes[e.ID] = source
		if len(e.Copies) > 1 {
			l.leased[source] = true
		}
	}
}

func (l *Ledger) setCopy(at store.Place, c *store.Copy) {
	if old, ok := l.copies[at]; ok {
		source := at.Sibling(old.Source)
		if delete(l.members[source], at.Name); len(l.members[source]) == 0 {
			delete(l.members, source)
		}
		delete(l.copies, at)
	}
	if c == nil {
		return
	}
	source := at.Sibling(c.Source)
	if l.members[source] == nil {
		l.members[source] = map[string]bool{}
	}
	l.members[source][at.Name] = true
	l.copies[at] = *c
}

func (l *Ledger) namesOf(source store.Place) []string {
	return slices.Sorted(maps.Keys(l.members[source]))
}

// sources returns every source that has a record or a copy, in a fixed order.
func (l *Ledger) sources() []store.Place {
	sources := slices.AppendSeq(slices.Collect(maps.Keys(l.families)), maps.Keys(l.members))
	slices.SortFunc(sources, func(a, b store.Place) int {
		return cmp.Or(cmp.Compare(a.Dir, b.Dir), cmp.Compare(a.Name, b.Name))
	})
	return slices.Compact(sources)
}

// Census counts what the ledger holds.
type Census struct{ Listed, Folded, Episodes int }

// Census counts copies and open episodes.
func (l *Ledger) Census() Census {
	l.mu.Lock()
	defer l.mu.Unlock()
	census := Census{Episodes: len(l.episodes)}
	for _, c := range l.copies {
		if c.Listed {
			census.Listed++
		} else if !c.Gone {
			census.Folded++
		}
	}
	return census
}

// Standing says how a file is concerned in recovery.
type Standing struct {
	// CopyOf is the name of its source, if it is a copy.
	CopyOf string
	// Episodes counts the open episodes of which it is the source.
	Episodes int
}

// Standing looks a file up.
func (l *Ledger) Standing(at store.Place) Standing {
	l.mu.Lock()
	defer l.mu.Unlock()
	return Standing{CopyOf: l.copies[at].Source, Episodes: len(l.families[at].Episodes)}
}
