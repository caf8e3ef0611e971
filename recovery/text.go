package recovery

import (
	"bytes"
	"errors"
	"io"
	"io/fs"
	"slices"

	"reasonix-mount/conflict"
	"reasonix-mount/recovery/reasonix"
	"reasonix-mount/store"
)

// errNotJSON is why a copy with garbage in it is not understood.
var errNotJSON = errors.New("it has lines that are not JSON")

// text is a transcript with its lines.
type text struct {
	content store.Content
	lines   []conflict.Line
}

func (t text) covers(other text) bool { return len(conflict.Missing(t.lines, other.lines)) == 0 }

// uniqueTo returns the messages of t that stand in none of the others.
func uniqueTo(t text, others ...text) []int {
	unique := conflict.Missing(nil, t.lines)
	for _, other := range others {
		if len(unique) == 0 {
			break
		}
		missing := conflict.Missing(other.lines, t.lines)
		unique = slices.DeleteFunc(unique, func(i int) bool {
			_, found := slices.BinarySearch(missing, i)
			return !found
		})
	}
	return unique
}

func (d *draft) text(content store.Content) text {
	lines, err := d.tree.Lines(content)
	d.fail(err)
	return text{content, lines}
}

func (d *draft) join(runs []conflict.Run, current, submitted text) text {
	if d.err != nil {
		return text{}
	}
	content, err := d.tree.Join(runs, current.content, submitted.content)
	d.fail(err)
	return d.text(content)
}

// union returns a transcript with the messages of both, and is one of them where it can be.
func (d *draft) union(a, b text) text {
	switch {
	case a.covers(b):
		return a
	case b.covers(a):
		return b
	}
	return d.join(conflict.Union(a.lines, b.lines), a, b)
}

func (d *draft) store(from io.WriterTo) store.Content {
	content, err := d.build(from)
	d.fail(err)
	return content
}

func (l *Ledger) build(from io.WriterTo) (store.Content, error) {
	builder := l.st.NewBuilder()
	if _, err := from.WriteTo(builder); err != nil {
		return store.Content{}, err
	}
	return builder.Finish()
}

func (d *draft) read(content store.Content, from, to int64) []byte {
	data, err := d.st.ReadRange(content, from, to)
	d.fail(err)
	return data
}

func (d *draft) bytes(content store.Content) []byte { return d.read(content, 0, content.Size()) }

// offset returns where a line starts.
func (t text) offset(line int) (offset int64) {
	for _, l := range t.lines[:line] {
		offset += l.Len
	}
	return offset
}

// sessionPath names the source as a user and package reasonix do.
func (d *draft) sessionPath() string {
	return reasonix.Resolve(d.tree.FS(), d.path(d.Family.Source.Name))
}

// logged reads a session's log. It returns no session if there is no log.
func (d *draft) logged(session string) (*reasonix.Session, error) {
	if !reasonix.HasLog(d.tree.FS(), session) {
		return nil, nil
	}
	return reasonix.Read(d.tree.FS(), session)
}

// session returns the messages that the source holds, to compare with. One
// that cannot be read holds none that could be relied on.
func (d *draft) session() text {
	if d.standing == nil {
		d.standing = &text{}
		switch log, err := d.logged(d.sessionPath()); {
		case log != nil:
			defer log.Close()
			d.standing.lines = parse(log)
		case err == nil:
			file, _ := d.stat(d.Family.Source.Name)
			d.standing.lines, _ = d.tree.Lines(file.Content)
		}
	}
	return *d.standing
}

func parse(log *reasonix.Session) (lines []conflict.Line) {
	for raw, err := range log.Lines() {
		if err != nil {
			return nil
		}
		lines = append(lines, conflict.ParseLine(raw))
	}
	return lines
}

// readCopy returns all the messages of a client's copy, from its log and from
// its transcript, or else why it cannot be understood.
func (d *draft) readCopy(name string, content store.Content) (text, error) {
	lines, err := d.tree.Lines(content)
	if err != nil {
		return text{}, err
	}
	messages := text{content, lines}
	garbled := func(i int) bool { return !messages.lines[i].Valid() }
	if n := len(messages.lines); n > 0 && messages.lines[n-1].Torn() ||
		slices.ContainsFunc(uniqueTo(messages), garbled) && slices.ContainsFunc(uniqueTo(messages, d.session()), garbled) {
		return text{}, errNotJSON
	}
	log, err := d.logged(d.path(name))
	if log == nil {
		if errors.Is(err, fs.ErrNotExist) {
			err = nil // deleted just now
		}
		return messages, err
	}
	defer log.Close()
	if lines := parse(log); len(lines) == log.Len() && messages.covers(text{lines: lines}) {
		return messages, nil
	}
	logged, err := d.build(log)
	if err != nil {
		return text{}, err
	}
	return d.union(d.text(logged), messages), nil
}

// mergeWhole lays a copy that is no transcript over another file. Documents
// merge by key; anything else is replaced, and then merged is false.
func (d *draft) mergeWhole(under, over store.Content) (result store.Content, merged bool) {
	const maxDocument = 64 << 20 // documents are merged in memory
	if !isDocument(d.Family.Source.Name) || under.Size()+over.Size() > maxDocument {
		return over, false
	}
	current := d.bytes(under)
	outcome := conflict.MergeDocument(nil, current, d.bytes(over))
	if bytes.Equal(outcome.Merged, current) {
		return under, outcome.Parsed
	}
	return d.store(bytes.NewReader(outcome.Merged)), outcome.Parsed
}
