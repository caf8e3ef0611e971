package api

// Service is all that can be asked of one directory, mounted or not.
type Service interface {
	History
	Recovery
	Checker
}

// None is the request or result of a method that has none.
type None struct{}

// Page selects part of a list. A Limit of zero means all the rest.
type Page struct {
	Offset int `json:"offset"`
	Limit  int `json:"limit"`
}

// List is one page of a longer list.
type List[T any] struct {
	Items []T `json:"items"`
	Total int `json:"total"`
}

// Paginate returns the part of all that page selects.
func Paginate[T any](all []T, page Page) List[T] {
	from, to := page.Bounds(len(all))
	return List[T]{Items: all[from:to], Total: len(all)}
}

// Bounds returns the half-open range that p selects in a list of total items.
func (p Page) Bounds(total int) (from, to int) {
	from = min(max(p.Offset, 0), total)
	if p.Limit <= 0 || p.Limit > total-from {
		return from, total
	}
	return from, from + p.Limit
}

// Writer is a process that writes or holds a file.
type Writer struct {
	PID     int    `json:"pid"`
	Command string `json:"command"`
}

// Message is one line of a transcript, made readable.
type Message struct {
	// Index counts from 0 within its version.
	Index int    `json:"index"`
	ID    string `json:"id,omitempty"`
	// Role is empty for a line that has none.
	Role string `json:"role,omitempty"`
	// Text is what a person would read, tool calls included; for a line of no
	// known dialect, the line itself.
	Text string `json:"text"`
	// Size is the length of the whole line in bytes.
	Size int64 `json:"size"`
	// Truncated says that Text was cut at MaxText.
	Truncated bool `json:"truncated,omitempty"`
}

// MaxText bounds [Message.Text] in bytes, so that a page of messages stays small.
const MaxText = 16 << 10

// Op says what happened to a message between two versions.
type Op string

// The ways in which a message differs. An edit is a removal and an addition.
const (
	Added   Op = "added"
	Removed Op = "removed"
)

// Change is one message that differs. Its Index is in the older version if it
// was removed, and in the newer if it was added.
type Change struct {
	Op Op `json:"op"`
	Message
}
