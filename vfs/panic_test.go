package vfs

import (
	"syscall"
	"testing"

	"github.com/hanwen/go-fuse/v2/fuse"
	"github.com/stretchr/testify/require"

	"reasonix-mount/store"
	"reasonix-mount/vfs/api"
	"reasonix-mount/vfs/mediator"
)

// faultyKernel panics at every use.
type faultyKernel struct{ mediator.Kernel }

func TestPanicInARequestIsEIO(t *testing.T) {
	st, err := store.Open(t.TempDir())
	require.NoError(t, err)
	t.Cleanup(func() { require.NoError(t, st.Close()) })
	m, err := mediator.New(st, mediator.Options{Root: "/sessions", Settings: api.DefaultSettings()})
	require.NoError(t, err)
	m.Attach(faultyKernel{})
	fs, root := newFileSystem(m), fuse.InHeader{NodeId: mediator.RootFace}

	create := &fuse.CreateIn{InHeader: root, Flags: syscall.O_WRONLY, Mode: 0o600}
	require.Equal(t, fuse.EIO, fs.Create(nil, create, "notes", &fuse.CreateOut{}))
	require.Equal(t, fuse.OK, fs.Mkdir(nil, &fuse.MkdirIn{InHeader: root, Mode: 0o700}, "dir", &fuse.EntryOut{}))
}
