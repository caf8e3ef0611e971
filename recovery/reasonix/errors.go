package reasonix

import "errors"

var (
	// ErrUnknownFormat is returned for a schema, record or event that this
	// package does not know. The session must be left alone.
	ErrUnknownFormat = errors.New("written in a Reasonix format that this build does not know, so it is left alone")

	// ErrDamaged is returned for a log that Reasonix itself would refuse or cut short.
	ErrDamaged = errors.New("the session's log is damaged (`reasonix-mount check --repair` mends it)")

	// ErrTooLarge is returned for a record past the limit that keeps memory bounded.
	ErrTooLarge = errors.New("too large to read")

	// ErrNoLog is returned when a plan is asked for a session that is a bare
	// transcript, which is changed like any other file.
	ErrNoLog = errors.New("the session has no Reasonix log")

	// ErrNotMessage is returned for a line that cannot be given to Reasonix as a message.
	ErrNotMessage = errors.New("not a message that Reasonix can load")
)
