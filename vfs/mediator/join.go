package mediator

import (
	"reasonix-mount/conflict"
	"reasonix-mount/store"
)

// side is one input of a merge.
type side struct {
	content store.Content
	lines   []conflict.Line
}

// join makes the transcript that runs describe, sharing the chunks of its inputs.
// It does not need mu.
func (m *Mediator) join(runs []conflict.Run, current, submitted side) (store.Snapshot, error) {
	sides := map[conflict.Source]*struct {
		side
		line   int // a cursor, since runs mostly go forwards
		offset int64
	}{conflict.FromCurrent: {side: current}, conflict.FromSubmitted: {side: submitted}}
	b := m.store.NewBuilder()
	var lineage lineageWriter
	for n, run := range runs {
		in := sides[run.Source]
		if run.From == run.To {
			continue
		}
		for ; in.line < run.From; in.line++ {
			in.offset += in.lines[in.line].Len
		}
		for ; in.line > run.From; in.line-- {
			in.offset -= in.lines[in.line-1].Len
		}
		from := in.offset
		if run.From == 0 && b.Size() > 0 && in.lines[0].BOM() {
			from += int64(len(conflict.ByteOrderMark))
		}
		for ; in.line < run.To; in.line++ {
			lineage.add(b.Size()+max(0, in.offset-from), in.lines[in.line].Origin)
			in.offset += in.lines[in.line].Len
		}
		b.Copy(in.content, from, in.offset)
		if n < len(runs)-1 && !in.lines[run.To-1].Terminated() {
			_, _ = b.Write([]byte{'\n'}) // Finish reports the error
		}
	}
	content, err := b.Finish()
	if err != nil {
		return store.Snapshot{}, err
	}
	return lineage.snapshot(m.store, content)
}

// lineageWriter turns the origins of lines into spans.
type lineageWriter struct {
	last  store.Span
	spans []store.Span
}

func (w *lineageWriter) add(offset int64, origin uint64) {
	if w.last.OriginAt(offset) != origin {
		w.last = store.Span{Offset: offset, Origin: origin}
		w.spans = append(w.spans, w.last)
	}
}

func (w *lineageWriter) snapshot(st *store.Store, content store.Content) (store.Snapshot, error) {
	lineage, err := st.AddSpans(store.Content{}, w.spans...)
	return store.Snapshot{Content: content, Lineage: lineage}, err
}
