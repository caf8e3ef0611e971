package api

import (
	"errors"
	"fmt"
)

// The kinds of failure that callers tell apart. They survive the socket, so
// errors.Is works on both sides of it.
var (
	// ErrNotFound: no such file, revision, trash entry or episode. An episode
	// that somebody else has just decided is not found either.
	ErrNotFound = errors.New("not found")
	// ErrInvalid: the request makes no sense, whatever the state.
	ErrInvalid = errors.New("invalid request")
	// ErrBusy: another process holds what the request would change.
	ErrBusy = errors.New("busy")
)

// Kinds lists the errors above.
var Kinds = []error{ErrNotFound, ErrInvalid, ErrBusy}

// Errorf returns an error that matches kind and reads as the formatted text
// alone. The text should name the cause and the way out.
func Errorf(kind error, format string, args ...any) error {
	return kindError{kind: kind, text: fmt.Sprintf(format, args...)}
}

type kindError struct {
	kind error
	text string
}

func (e kindError) Error() string { return e.text }
func (e kindError) Unwrap() error { return e.kind }
