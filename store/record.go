package store

// RecordID names a record of any table, for those who mend damage.
type RecordID struct {
	Table byte
	Key   Key
}

// ID returns the name of the record under key.
func (t Table[T]) ID(key Key) RecordID { return RecordID{t.prefix[0], key} }

// Has reports whether id names a record of this table.
func (t Table[T]) Has(id RecordID) bool { return id.Table == t.prefix[0] }

// Drop deletes a record.
func (tx *Tx) Drop(id RecordID) {
	tx.changes = append(tx.changes, pair{key: string([]byte{id.Table}) + string(id.Key)})
}
