package reasonix

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"path"
	"slices"
)

const (
	maxInline      = 64 << 10 // a larger payload is an object of its own
	contentBlock   = 1 << 20  // an object's index has a digest for each block
	newestRevision = 3        // of the layout of a sessions-v4 directory
)

type manifest struct {
	Schema      int    `json:"schemaVersion"`
	Codec       string `json:"codec"`
	Revision    int    `json:"storageRevision"`
	ContentRoot string `json:"contentRoot"`
	Generation  uint64 `json:"writerGeneration"`
}

// readManifest reads a session's manifest. A log can be read without one, as
// when it is all that was taken from the trash.
func readManifest(fsys fs.FS, session string) (manifest, error) {
	var m manifest
	data, err := readSmall(fsys, path.Join(session, manifestName), maxMetaSize)
	if errors.Is(err, fs.ErrNotExist) {
		return m, nil
	}
	if err != nil {
		return m, err
	}
	if json.Unmarshal(data, &m) != nil || m.Schema != frameSchema || m.Codec != frameCodec || m.Revision > newestRevision {
		return m, fmt.Errorf("%s: %w", manifestName, ErrUnknownFormat)
	}
	return m, nil
}

// contentStore holds the large payloads of all sessions in a directory, named
// by their SHA-256.
type contentStore struct {
	fsys fs.FS
	root string
}

func (m manifest) content(fsys fs.FS, session string) contentStore {
	return contentStore{fsys, path.Join(session, cmp.Or(m.ContentRoot, "../"+contentDir))}
}

type contentRef struct {
	Digest      string `json:"digest"`
	Size        int64  `json:"bytes"`
	MediaType   string `json:"mediaType,omitempty"`
	Name        string `json:"name,omitempty"`
	IndexDigest string `json:"indexDigest,omitempty"`
	Block       int64  `json:"integrityBlockBytes,omitempty"`
}

// files returns the names of an object and of its index.
func (c contentStore) files(digest string) (object, index string, err error) {
	if rest, ok := cutHex(digest, 64); !ok || rest != "" {
		return "", "", fmt.Errorf("a payload named %.70q: %w", digest, ErrDamaged)
	}
	name := path.Join(digest[:2], digest[2:4], digest)
	return path.Join(c.root, "objects", name), path.Join(c.root, "indexes", name+".json"), nil
}

// payload returns the payload of an event, wherever it is kept.
func (c contentStore) payload(e *event) ([]byte, error) {
	if e.Object == nil {
		return e.Payload, nil
	}
	name, _, err := c.files(e.Object.Digest)
	if err != nil {
		return nil, err
	}
	data, err := readSmall(c.fsys, name, maxRecord)
	if errors.Is(err, fs.ErrNotExist) || (err == nil && hexSum(data) != e.Object.Digest) {
		return nil, fmt.Errorf("%s: %w", name, ErrPayloadLost)
	}
	return data, err
}

// spill moves a large payload out of its event, and returns the files to write.
func (c contentStore) spill(e *event) ([]Change, error) {
	if len(e.Payload) <= maxInline {
		return nil, nil
	}
	data := e.Payload
	blocks := struct {
		Version int      `json:"version"`
		Object  string   `json:"object"`
		Size    int      `json:"bytes"`
		Block   int      `json:"blockBytes"`
		Blocks  []string `json:"blocks"`
	}{1, hexSum(data), len(data), contentBlock, nil}
	for block := range slices.Chunk(data, contentBlock) {
		blocks.Blocks = append(blocks.Blocks, hexSum(block))
	}
	indexed, err := json.Marshal(blocks)
	if err != nil {
		return nil, err
	}
	e.Payload, e.Object = nil, &contentRef{
		Digest: blocks.Object, Size: int64(len(data)), MediaType: "application/json",
		IndexDigest: hexSum(indexed), Block: contentBlock,
	}
	object, index, err := c.files(blocks.Object)
	return []Change{writing(object, 0, data), writing(index, 0, indexed)}, err
}
