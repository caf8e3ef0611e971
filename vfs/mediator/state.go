package mediator

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"io"
	"slices"
	"strings"
	"syscall"
	"time"

	"reasonix-mount/vfs/api"
)

// StateDir is the name, in the top directory, of the directory that shows the
// mount's state as files. The State methods take slash paths below it, and ""
// for itself.
const StateDir = ".mount"

// StateFile is a file or directory below StateDir. A file is a snapshot: what
// Open gives has the size that is stated here.
type StateFile struct {
	Size     int64
	Modified time.Time
	// Open is nil for a directory.
	Open func() (StateReader, error)
}

// StateReader is an open StateFile.
type StateReader interface {
	io.ReaderAt
	Close()
}

// StateEntry is one name of a directory below StateDir.
type StateEntry struct {
	Name  string
	IsDir bool
}

// stateShelf is one entry of StateDir, with all below it.
type stateShelf struct {
	stat func(p string) (StateFile, error)
	list func(p string) ([]StateEntry, error) // nil for a file
	// remove is nil where nothing can be removed.
	remove func(p string) error
}

func (m *Mediator) shelves() map[string]stateShelf {
	return map[string]stateShelf{
		"status.json":     {stat: m.statStatus},
		"conflicts.jsonl": {stat: func(string) (StateFile, error) { return textFile(m.auditLog()) }},
		"recovery":        {m.statEpisode, m.listEpisodes, m.discardEpisode},
		"history":         {stat: m.statHistory, list: m.listHistory},
		"sessions":        {stat: m.statSession, list: m.listSessions},
		"trash":           {m.statTrash, m.listTrash, m.removeTrash},
	}
}

func (m *Mediator) shelfOf(p string) (shelf stateShelf, rest string, ok bool) {
	name, rest, _ := strings.Cut(p, "/")
	shelf, ok = m.shelves()[name]
	return shelf, rest, ok
}

func stateDirectory() StateFile { return StateFile{Modified: time.Now()} }

// stateError gives the caller of a file call the errno for a command's error.
func stateError(err error) error {
	switch {
	case errors.Is(err, api.ErrNotFound):
		return syscall.ENOENT
	case errors.Is(err, api.ErrBusy):
		return syscall.EBUSY
	}
	return err
}

// StateStat looks a path up.
func (m *Mediator) StateStat(p string) (StateFile, error) {
	shelf, rest, ok := m.shelfOf(p)
	switch {
	case p == "", rest == "" && shelf.list != nil:
		return stateDirectory(), nil
	case !ok:
		return StateFile{}, syscall.ENOENT
	}
	m.beforeListing()
	file, err := shelf.stat(rest)
	return file, stateError(err)
}

// StateList lists a directory.
func (m *Mediator) StateList(p string) (entries []StateEntry, err error) {
	m.beforeListing()
	if shelf, rest, _ := m.shelfOf(p); shelf.list != nil {
		entries, err = shelf.list(rest)
		return entries, stateError(err)
	}
	for name, shelf := range m.shelves() {
		entries = append(entries, StateEntry{name, shelf.list != nil})
	}
	slices.SortFunc(entries, func(a, b StateEntry) int { return cmp.Compare(a.Name, b.Name) })
	return entries, nil
}

// StateRemove discards an episode, erases an entry of the trash, or removes an
// empty directory there.
func (m *Mediator) StateRemove(p string) error {
	shelf, rest, _ := m.shelfOf(p)
	if shelf.remove == nil || rest == "" {
		return syscall.EPERM
	}
	return stateError(shelf.remove(rest))
}

type textReader struct{ *bytes.Reader }

func (textReader) Close() {}

func textFile(text []byte, err error) (StateFile, error) {
	open := func() (StateReader, error) { return textReader{bytes.NewReader(text)}, nil }
	return StateFile{Size: int64(len(text)), Modified: time.Now(), Open: open}, err
}

func jsonFile[T api.Status | api.Episode](value T, err error) (StateFile, error) {
	if err != nil {
		return StateFile{}, err
	}
	var text bytes.Buffer
	encoder := json.NewEncoder(&text)
	encoder.SetIndent("", "  ")
	encoder.SetEscapeHTML(false)
	err = encoder.Encode(value)
	return textFile(text.Bytes(), err)
}

func (m *Mediator) statStatus(string) (StateFile, error) {
	return jsonFile(m.Status(context.Background(), api.None{}))
}

const episodeExt = ".json"

func (m *Mediator) statEpisode(name string) (StateFile, error) {
	id, ok := strings.CutSuffix(name, episodeExt)
	if !ok {
		return StateFile{}, syscall.ENOENT
	}
	episode, err := m.episode(id)
	file, err := jsonFile(episode, err)
	file.Modified = episode.OpenedAt
	return file, err
}

func (m *Mediator) listEpisodes(string) (entries []StateEntry, err error) {
	scope, err := m.scope("")
	if err != nil {
		return nil, err
	}
	for _, id := range m.recovery.ledger.EpisodeIDs(scope) {
		entries = append(entries, StateEntry{Name: id + episodeExt})
	}
	return entries, nil
}

func (m *Mediator) discardEpisode(name string) error {
	_, err := m.Decide(context.Background(), api.Decision{Episode: strings.TrimSuffix(name, episodeExt), Action: api.Discard})
	return err
}
