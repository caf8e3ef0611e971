package store

import (
	"errors"
	"reflect"

	"github.com/bits-and-blooms/bitset"
)

// Verifier reads content back from the disk, each sound chunk only once.
type Verifier struct {
	s     *Store
	sound bitset.BitSet
}

// NewVerifier returns a verifier that has read nothing yet.
func (s *Store) NewVerifier() *Verifier { return &Verifier{s: s} }

// Verify returns ErrCorrupt if any byte of c cannot be read.
func (s *Store) Verify(c Content) error { return s.NewVerifier().Verify(c) }

// Verify returns ErrCorrupt if any byte of c cannot be read. Storing the right
// bytes again, under any name, then mends the chunks that they share with c.
func (v *Verifier) Verify(c Content) error {
	return errors.Join(v.verify(c.body), v.verify(c.tail))
}

func (v *Verifier) verify(r ref) error {
	if r.hole() || v.sound.Test(uint(r.number)) {
		return nil
	}
	data, err := v.s.loadChunk(r)
	if err != nil {
		v.s.plain.Remove(r.number)
		return err
	}
	if r.height > 0 {
		children, err := parseNode(r, data)
		for _, child := range children {
			// Go on after damage, so that no damaged chunk stays hidden by the cache.
			if childErr := v.verify(child); err == nil {
				err = childErr
			}
		}
		if err != nil {
			return err
		}
	}
	v.sound.Set(uint(r.number))
	return nil
}

// VerifyRecords reads every record of every table and the content that it
// holds, and reports each record that is damaged.
func (v *Verifier) VerifyRecords(damaged func(table byte, key Key, cause error)) error {
	return v.s.scanRecords(func(p pair) error {
		if err := visitRecord(p, v.Verify); err != nil {
			damaged(p.key[0], Key(p.key[1:]), err)
		}
		return nil
	})
}

// visitRecord visits all content in a stored record. Going by reflection means
// that no new field can be forgotten, which would cost its bytes.
func visitRecord(p pair, visit func(Content) error) error {
	record := reflect.New(recordTypes[p.key[0]])
	if err := decodeRecord(p.key, p.value, record.Interface()); err != nil {
		return err
	}
	return visitValue(record, visit)
}

func visitValue(v reflect.Value, visit func(Content) error) (err error) {
	switch v.Kind() { //nolint:exhaustive // the other kinds cannot hold content
	case reflect.Pointer:
		if !v.IsNil() {
			return visitValue(v.Elem(), visit)
		}
	case reflect.Struct:
		if content, ok := reflect.TypeAssert[Content](v); ok {
			return visit(content)
		}
		for i := 0; i < v.NumField() && err == nil; i++ {
			if field := v.Field(i); field.CanInterface() {
				err = visitValue(field, visit)
			}
		}
	case reflect.Slice, reflect.Array:
		for i := 0; i < v.Len() && err == nil; i++ {
			err = visitValue(v.Index(i), visit)
		}
	case reflect.Map:
		for entry := v.MapRange(); entry.Next() && err == nil; {
			err = visitValue(entry.Value(), visit)
		}
	}
	return err
}
