package store

import (
	"bytes"

	"github.com/zeebo/xxh3"
)

// Chunks end where the text says so, not at fixed offsets: equal runs of lines
// then give equal chunks wherever they stand, in whichever file. A line ends a
// chunk with a chance in proportion to its length.
const (
	minChunk  = 4 << 10
	cutSpread = 8 << 10 // the mean distance from minChunk to the cut
	maxChunk  = 64 << 10
	longLine  = 12 << 10
)

// cut returns the length of the chunk that data starts with, or 0 if more bytes
// are needed to tell. The lines before the offset judged are known not to end
// it; the offset to pass next time is returned too.
func cut(data []byte, judged int) (length, nowJudged int) {
	if len(data) < minChunk {
		return 0, judged
	}
	window := data[:min(len(data), maxChunk)]
	start := judged
	if start < minChunk {
		start = bytes.LastIndexByte(window[:minChunk-1], '\n') + 1
	}
	for {
		line, ended := through(window[start:], '\n')
		if len(line) > longLine {
			if n := cutLongLine(line, minChunk-start); n > 0 {
				return start + n, 0
			}
		}
		if !ended {
			break
		}
		if start += len(line); endsChunk(line) {
			return start, 0
		}
	}
	switch {
	case len(window) < maxChunk:
		return 0, start
	case start >= minChunk:
		return start, 0
	default:
		return maxChunk, 0
	}
}

// cutLongLine cuts after a closing brace instead, at least atLeast bytes in: an
// event log can hold a whole session in one line.
func cutLongLine(line []byte, atLeast int) int {
	for length := 0; ; {
		part, ended := through(line[length:], '}')
		if !ended {
			return 0
		}
		if length += len(part); length >= atLeast && endsChunk(part) {
			return length
		}
	}
}

func endsChunk(part []byte) bool { return xxh3.Hash(part)%cutSpread < uint64(len(part)) }

// through returns data up to and including the first end, or all of it.
func through(data []byte, end byte) (part []byte, ended bool) {
	if i := bytes.IndexByte(data, end); i >= 0 {
		return data[:i+1], true
	}
	return data, false
}
