package vfs

import (
	"log/slog"
	"runtime"
	"runtime/debug"
	"strings"
	"time"

	"github.com/hanwen/go-fuse/v2/fuse"

	"reasonix-mount/vfs/mediator"
)

// Name is the mount's type in the mount table, after "fuse.".
const Name = "reasonix-mount"

// cacheTime can be long because the mediator tells the kernel of every change.
const cacheTime = time.Hour

// Options say how to mount.
type Options struct {
	// AllowOther lets other users in, as far as modes and owners allow.
	AllowOther bool
}

// Server is a running mount.
type Server struct{ server *fuse.Server }

// Mount serves m at dir, directly if it may and through fusermount3 otherwise.
// The mount table shows the store as its source.
func Mount(dir string, m *mediator.Mediator, options Options) (*Server, error) {
	server, err := fuse.NewServer(newFileSystem(m), dir, &fuse.MountOptions{
		Name:          Name,
		FsName:        m.StoreDir(),
		DirectMount:   true,
		AllowOther:    options.AllowOther,
		Options:       []string{"default_permissions"},
		MaxWrite:      1 << 20,
		MaxBackground: 64,
		EnableLocks:   true,
		DisableXAttrs: true, // ls -l would ask for them file by file
		DisableSplice: true, // content comes from memory
		// With neither automatic nor explicit invalidation, the kernel drops a file's
		// pages when it is told a new size, and keeps them when only the time changes.
		DisabledCapabilities: fuse.CAP_AUTO_INVAL_DATA,
		ExtraCapabilities:    fuse.CAP_ATOMIC_O_TRUNC | fuse.CAP_DIRECT_IO_ALLOW_MMAP,
		EnableSymlinkCaching: true,
		Logger:               slog.NewLogLogger(slog.Default().Handler(), slog.LevelWarn),
		PanicHandler:         failRequest,
	})
	if err != nil {
		return nil, err
	}
	addProcessorsForWaiters()
	// NewServer has mounted and answered INIT. WaitMount would only open a file on
	// the mount, and a daemon killed just then waits for ever for its own FLUSH.
	go server.Serve()
	return &Server{server}, nil
}

// addProcessorsForWaiters keeps requests from queueing behind threads that only
// wait. A thread that is blocked on /dev/fuse or in a sync keeps its place in Go's
// scheduler for a while. NewServer must come first: it sizes its readers by this.
func addProcessorsForWaiters() {
	const maxReaders, syncing = 16, 4
	cores := runtime.GOMAXPROCS(0)
	runtime.GOMAXPROCS(cores + min(cores, maxReaders) + syncing)
}

func failRequest(cause any) fuse.Status {
	slog.Error("panic in a request", "cause", cause, "stack", strings.TrimSpace(string(debug.Stack())))
	return fuse.EIO
}

// Wait returns when the kernel has let go of the mount.
func (s *Server) Wait() { s.server.Wait() }

// kernel lets the mediator reach the kernel's caches.
type kernel struct{ server *fuse.Server }

var _ mediator.Kernel = kernel{}

func (k kernel) DropAttrs(face uint64) bool { return k.server.InodeNotify(face, -1, 0) != fuse.ENOENT }

func (k kernel) DropPages(face uint64, offset, length int64) {
	k.server.InodeNotify(face, offset, length)
}

func (k kernel) StorePages(face uint64, offset int64, data []byte) {
	k.server.InodeNotifyStoreCache(face, offset, data)
}

func (k kernel) DropName(dir uint64, name string) { k.server.EntryNotify(dir, name) }

func (k kernel) MapsDirectIO() bool {
	return k.server.KernelSettings().Flags64()&fuse.CAP_DIRECT_IO_ALLOW_MMAP != 0
}
