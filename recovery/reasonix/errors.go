package reasonix

import (
	"errors"
	"fmt"
)

var (
	// ErrUnknownFormat is returned for a schema, record or event that this
	// package does not know. The session must be left alone.
	ErrUnknownFormat = errors.New("written in a Reasonix format that this build does not know, so it is left alone")

	// ErrDamaged is returned for a log that Reasonix itself would refuse or cut short.
	ErrDamaged = errors.New("the session's log is damaged (`reasonix-mount check --repair` mends it)")

	// ErrBeyondRepair is returned for a damaged log that cannot be mended.
	ErrBeyondRepair = errors.New("the log is damaged beyond repair; restore an earlier revision (see `reasonix-mount log`)")

	// ErrPayloadLost is returned when a message's file in .content-v1 is missing or changed.
	ErrPayloadLost = errors.New("a large message of the session is missing or changed; restore this file")

	// ErrTooLarge is returned for a record past the limit that keeps memory bounded.
	ErrTooLarge = errors.New("too large to read")

	// ErrNoLog is returned when a plan is asked for a session that is a bare
	// transcript, which is changed like any other file.
	ErrNoLog = errors.New("the session has no Reasonix log")

	// ErrNotMessage is returned for a line that cannot be given to Reasonix as a message.
	ErrNotMessage = errors.New("not a message that Reasonix can load")
)

// damage says what is wrong with a log, and where.
type damage string

func damagedAt(at int64, what string) error { return damage(fmt.Sprintf("%s at byte %d", what, at)) }

func (d damage) Error() string { return string(d) + ": " + ErrDamaged.Error() }
func (damage) Unwrap() error   { return ErrDamaged }
