package mediator

import (
	"errors"
	"fmt"
	"log/slog"
	"runtime/debug"
)

// errPanic stands for a fault of our own in one piece of work.
var errPanic = errors.New("internal error")

// contain turns a panic in work into an error. The same code serves requests, the
// background and the start, so one bad file could otherwise keep the mount down.
func contain(work func() error) (err error) {
	defer func() {
		if cause := recover(); cause != nil {
			slog.Error("panic in a change", "cause", cause, "stack", string(debug.Stack()))
			err = fmt.Errorf("%w: %v", errPanic, cause)
		}
	}()
	return work()
}
