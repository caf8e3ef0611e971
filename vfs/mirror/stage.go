package mirror

import (
	"context"
	"errors"
	"fmt"
	"os"

	"reasonix-mount/store"
	"reasonix-mount/vfs/api"
	"reasonix-mount/vfs/mirror/plain"
)

// stageAll builds the new files and gives each step its intent.
func (p *pass) stageAll(ctx context.Context, steps []*step) error {
	var staged []string
	for i, s := range steps {
		if err := ctx.Err(); err != nil {
			return err
		}
		api.ProgressOf(ctx)(api.Step{Task: "Writing files back", Done: int64(i), Total: int64(len(steps))})
		if s.err != nil {
			continue
		}
		intent := new(store.Intent)
		if s.op == opPlace || s.op == opInPlace {
			intent.File = s.want.FileState
		}
		if s.op == opPlace {
			intent.Staged = fmt.Sprintf("%s/%d-%d", stagingDir, p.marker.Generation, i)
			if intent.Stamp, s.err = p.stage(s.want, intent.Staged); s.err != nil {
				s.err = fmt.Errorf("write %s: %w", s.want.Path, s.err)
				continue
			}
			staged = append(staged, intent.Staged)
		}
		s.record.Intent = intent
	}
	p.holdBack(steps)
	return p.disk.Sync(staged)
}

// holdBack stops the steps that would leave a failed file worse off: the other
// files of its session, and the removal of the name that it had before.
func (p *pass) holdBack(steps []*step) {
	sessions, nodes := map[string]bool{}, map[uint64]bool{}
	for _, s := range steps {
		if s.err != nil && exists(s.want.FileState) {
			sessions[p.sessionOf(s.want.Path)], nodes[s.want.Inode] = true, true
		}
	}
	for _, s := range steps {
		if len(nodes) > 0 && s.err == nil && !isDir(s.want.Attr) &&
			(nodes[s.record.File.Inode] || exists(s.want.FileState) && sessions[p.sessionOf(s.want.Path)]) {
			s.err = errHeldBack
		}
	}
}

// stage makes a finished file at name. A directory gets its attributes later,
// once it has been filled.
func (p *pass) stage(want Entry, name string) (stamp store.Stamp, err error) {
	source, linkable := p.sources[want.Inode]
	switch {
	case isDir(want.Attr):
		err = p.disk.Mkdir(name)
	case linkable && p.disk.Link(source, name) == nil: // not every filesystem has links
	case isRegular(want.Attr):
		err = p.appendContent(name, os.O_CREATE|os.O_EXCL, want.Snapshot.Content, 0)
	case isSymlink(want.Attr):
		err = p.disk.Symlink(want.Target, name)
	default:
		err = p.disk.Mknod(name, want.Attr.Mode, uint64(want.Attr.Rdev))
	}
	if err == nil && !isDir(want.Attr) {
		err = p.setAttr(name, want.Attr, want.Atime)
	}
	if err != nil {
		_ = p.disk.Remove(name) // makes room for the next; clearStaging tries again
		if plain.Absent(err) {
			err = errors.Join(errChanged, p.makeOwnDirs())
		}
		return stamp, err
	}
	if len(want.Links) > 0 {
		p.sources[want.Inode] = name
	}
	made, err := p.stat(name)
	made.Ctime = 0
	return made.Stamp, err
}
