package recovery

import "reasonix-mount/store"

// Rebuild drops the records of the family that a damaged record belongs to. Its
// copies are then judged afresh, as on import.
func (l *Ledger) Rebuild(damaged store.Key) error {
	l.mu.Lock()
	defer l.mu.Unlock()
	source := store.PlaceOf(damaged)
	if c, ok := l.copies[source]; ok {
		source = source.Sibling(c.Source)
	}
	var tx store.Tx
	store.Families.Delete(&tx, source.Key())
	l.setFamily(store.Family{Source: source})
	for _, name := range l.namesOf(source) {
		at := source.Sibling(name)
		store.Copies.Delete(&tx, at.Key())
		l.setCopy(at, nil)
		l.Inbox.Touch(at, store.Writer{})
	}
	return l.st.Commit(&tx)
}
