package reasonix

import (
	"bytes"
	"crypto/sha256"
	"encoding/binary"
	"encoding/hex"
	"encoding/json"
	"errors"
	"fmt"
	"hash"
	"io"
	"time"

	"github.com/klauspost/compress/zstd"
)

// A frame log is a run of frames:
//
//	"RX4F" | compressed size | raw size | zstd of one JSON record
//	   4         4, big-endian    4
//
// A commit is a begin record, its events, and an end record with the SHA-256 of
// the records before it, each followed by a NUL. Only whole commits count.
const (
	frameMagic  = "RX4F"
	frameHeader = 12
	maxFrame    = 8 << 20 // Reasonix's own limit, compressed and raw

	frameSchema = 4
	frameCodec  = "reasonix.session.linear/v4"

	recordBegin = "batch/begin"
	recordEvent = "batch/event"
	recordEnd   = "batch/end"
)

// These fail only for options that are not valid.
var (
	unzip, _ = zstd.NewReader(nil, zstd.WithDecoderMaxMemory(maxFrame), zstd.WithDecoderLowmem(true))
	zip, _   = zstd.NewWriter(nil, zstd.WithEncoderLevel(zstd.SpeedFastest), zstd.WithWindowSize(1<<20), zstd.WithEncoderConcurrency(1))
)

// errTorn marks a frame that runs past the end of the log: a write in progress.
var errTorn = errors.New("a frame is cut short")

type frameRecord struct {
	Schema     int       `json:"schemaVersion"`
	Codec      string    `json:"codec"`
	Type       string    `json:"recordType"`
	Commit     string    `json:"commitId,omitempty"`
	Operation  string    `json:"operationId,omitempty"`
	Hash       string    `json:"operationHash,omitempty"`
	First      uint64    `json:"firstSeq,omitempty"`
	Count      int       `json:"eventCount,omitempty"`
	Turn       string    `json:"turnId,omitempty"`
	Generation uint64    `json:"writerGeneration,omitempty"`
	CreatedAt  time.Time `json:"createdAt"`
	Event      *event    `json:"event,omitempty"`
	Sum        string    `json:"sha256,omitempty"`
}

type event struct {
	ID       string      `json:"id"`
	Seq      uint64      `json:"seq"`
	Kind     string      `json:"kind"`
	Optional bool        `json:"optional,omitempty"`
	Required bool        `json:"required,omitempty"`
	Payload  []byte      `json:"payload,omitempty"`
	Object   *contentRef `json:"payloadRef,omitempty"`
}

type frame struct {
	span
	frameRecord
	raw []byte
}

// readFrame reads the frame at an offset. Sizes are checked before anything is
// allocated for them.
func readFrame(log *io.SectionReader, at int64) (frame, error) {
	header, err := span{at, min(frameHeader, log.Size()-at)}.read(log)
	switch {
	case err != nil:
		return frame{}, err
	case len(header) < frameHeader:
		return frame{}, errTorn
	case !bytes.HasPrefix(header, []byte(frameMagic)):
		return frame{}, damagedAt(at, "stray bytes")
	}
	packed, size := int64(binary.BigEndian.Uint32(header[4:])), int64(binary.BigEndian.Uint32(header[8:]))
	if packed == 0 || size == 0 || packed > maxFrame || size > maxFrame {
		return frame{}, damagedAt(at, fmt.Sprintf("a frame that claims %d bytes", max(packed, size)))
	}
	f := frame{span: span{at, frameHeader + packed}}
	if f.end() > log.Size() {
		return frame{}, errTorn
	}
	body, err := span{at + frameHeader, packed}.read(log)
	if err != nil {
		return frame{}, err
	}
	if f.raw, err = unzip.DecodeAll(body, nil); err != nil || int64(len(f.raw)) != size || json.Unmarshal(f.raw, &f.frameRecord) != nil {
		return frame{}, damagedAt(at, "an unreadable frame")
	}
	if f.Schema != frameSchema || f.Codec != frameCodec || (f.Type != recordBegin && f.Type != recordEvent && f.Type != recordEnd) {
		return frame{}, fmt.Errorf("record %.40q of schema %d at byte %d: %w", f.Type, f.Schema, at, ErrUnknownFormat)
	}
	if f.Type == recordEvent && f.Event == nil {
		return frame{}, damagedAt(at, "an empty event")
	}
	return f, nil
}

// opens reports whether a record can begin a commit.
func (r frameRecord) opens() bool {
	return r.Type == recordBegin && r.Commit != "" && r.Operation != "" && r.Hash != "" && r.Generation > 0 && r.Count > 0
}

// commitSum is the checksum that ends a commit.
type commitSum struct{ hash.Hash }

func newCommitSum() commitSum { return commitSum{sha256.New()} }

func (s commitSum) add(raw []byte) {
	s.Write(raw)
	s.Write([]byte{0})
}

func (s commitSum) String() string { return hex.EncodeToString(s.Sum(nil)) }

// appendCommit adds a commit to out, numbering its events from begin.First.
func appendCommit(out []byte, begin frameRecord, events []event) ([]byte, error) {
	begin.Type, begin.Count = recordBegin, len(events)
	records := []frameRecord{begin}
	for i, e := range events {
		e.Seq = begin.First + uint64(i)
		records = append(records, frameRecord{Type: recordEvent, Event: &e})
	}
	records = append(records, frameRecord{Type: recordEnd, Commit: begin.Commit, First: begin.First, Count: begin.Count})

	sum := newCommitSum()
	for _, r := range records {
		if r.Schema, r.Codec = frameSchema, frameCodec; r.Type == recordEnd {
			r.Sum = sum.String()
		}
		raw, err := json.Marshal(r)
		if err != nil {
			return nil, err
		}
		sum.add(raw)
		out = appendFrame(out, raw)
	}
	return out, nil
}

func appendFrame(out, raw []byte) []byte {
	packed := zip.EncodeAll(raw, nil)
	out = append(out, frameMagic...)
	out = binary.BigEndian.AppendUint32(out, uint32(len(packed)))
	out = binary.BigEndian.AppendUint32(out, uint32(len(raw)))
	return append(out, packed...)
}

func hexSum(data []byte) string {
	sum := sha256.Sum256(data)
	return hex.EncodeToString(sum[:])
}
