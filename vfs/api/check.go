package api

import "context"

// Checker verifies a directory and its store.
type Checker interface {
	// Check returns an error only if it could not look; damage is in the result.
	Check(ctx context.Context, req CheckRequest) (CheckResult, error)
}

// CheckRequest says whether to mend what is found.
type CheckRequest struct {
	Repair bool `json:"repair"`
}

// CheckResult says what was verified and what is wrong.
type CheckResult struct {
	Files    int       `json:"files"`
	Versions int       `json:"versions"`
	Bytes    int64     `json:"bytes"`
	Problems []Problem `json:"problems"`
	// Notes are worth knowing, but are not damage.
	Notes []Problem `json:"notes,omitempty"`
}

// Problem is one piece of damage.
type Problem struct {
	// Path is empty for damage that belongs to no file.
	Path string `json:"path"`
	// Detail says, for a person, what is wrong or how it was mended.
	Detail   string `json:"detail"`
	Repaired bool   `json:"repaired"`
}
