package reasonix

import (
	"bufio"
	"bytes"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"iter"
)

// maxRecord bounds one line of an event log and one payload of a frame log.
// Reasonix refuses a whole event log of this size.
const maxRecord = 128 << 20

func exists(fsys fs.FS, name string) bool {
	_, err := fs.Stat(fsys, name)
	return err == nil
}

// readSmall reads a whole file that has no business being larger than limit.
func readSmall(fsys fs.FS, name string, limit int64) ([]byte, error) {
	f, err := open(fsys, name)
	if err != nil {
		return nil, err
	}
	defer f.close()
	if f.Size() > limit {
		return nil, fmt.Errorf("%s: %w: over %d bytes", name, ErrTooLarge, limit)
	}
	return span{0, f.Size()}.read(f)
}

// file is an open file, as long as it was when it was opened.
type file struct {
	*io.SectionReader
	close func()
}

func open(fsys fs.FS, name string) (file, error) {
	f, err := fsys.Open(name)
	if err != nil {
		return file{}, err
	}
	release := func() { _ = f.Close() } // it was only read
	info, err := f.Stat()
	at, ok := f.(io.ReaderAt)
	if err == nil && (!ok || !info.Mode().IsRegular()) {
		err = &fs.PathError{Op: "read", Path: name, Err: fs.ErrInvalid}
	}
	if err != nil {
		release()
		return file{}, err
	}
	return file{io.NewSectionReader(at, 0, info.Size()), release}, nil
}

// span is a range of bytes in a file.
type span struct{ at, size int64 }

func (s span) end() int64 { return s.at + s.size }

func (s span) read(r io.ReaderAt) ([]byte, error) {
	data := make([]byte, s.size)
	_, err := io.ReadFull(io.NewSectionReader(r, s.at, s.size), data)
	return data, err
}

// line is one line of a file. Its text lasts until the next one is read.
type line struct {
	at    int64
	text  []byte // without the newline
	whole bool   // the newline was there
}

func (l line) end() int64 {
	if l.whole {
		return l.at + int64(len(l.text)) + 1
	}
	return l.at + int64(len(l.text))
}

func (l line) blank() bool { return len(bytes.TrimSpace(l.text)) == 0 }

// linesOf reads the lines of r from the offset at.
func linesOf(r *io.SectionReader, at int64) iter.Seq2[line, error] {
	return func(yield func(line, error) bool) {
		in := bufio.NewReaderSize(io.NewSectionReader(r, at, r.Size()-at), int(min(r.Size()-at, 64<<10)))
		next := line{at: at}
		for {
			part, err := in.ReadSlice('\n')
			next.text = append(next.text, part...)
			switch {
			case len(next.text) > maxRecord:
				yield(line{}, fmt.Errorf("%w: the line at byte %d is over %d MiB", ErrTooLarge, next.at, maxRecord>>20))
				return
			case errors.Is(err, bufio.ErrBufferFull):
				continue
			case err != nil && !errors.Is(err, io.EOF):
				yield(line{}, err)
				return
			case len(next.text) == 0:
				return
			}
			next.text, next.whole = bytes.CutSuffix(next.text, []byte("\n"))
			if !yield(next, nil) {
				return
			}
			next = line{at: next.end(), text: next.text[:0]}
		}
	}
}
