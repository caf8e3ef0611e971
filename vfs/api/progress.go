package api

import "context"

// Step says how far a piece of long work has come.
type Step struct {
	// Task names the work for a person, such as "Taking in files".
	Task string
	// Done and Total count files, or bytes if Bytes is set. A Total of zero
	// means that it is not known.
	Done, Total int64
	Bytes       bool
}

// Progress receives the steps of long work. It is cheap, and safe to call for
// every file and from several goroutines.
type Progress func(Step)

type progressKey struct{}

// WithProgress returns a context whose long work reports to progress.
func WithProgress(ctx context.Context, progress Progress) context.Context {
	return context.WithValue(ctx, progressKey{}, progress)
}

// ProgressOf returns where work under ctx reports to. It is never nil.
func ProgressOf(ctx context.Context) Progress {
	if progress, ok := ctx.Value(progressKey{}).(Progress); ok {
		return progress
	}
	return func(Step) {}
}
