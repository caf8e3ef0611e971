package daemon

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"os"
	"os/signal"
	"sync"
	"sync/atomic"
	"syscall"
	"time"

	systemd "github.com/coreos/go-systemd/v22/daemon"

	"reasonix-mount/vfs"
	"reasonix-mount/vfs/api"
	"reasonix-mount/vfs/socket"
)

// lingering is how long processes get to let go of a mount that has left the tree.
const lingering = 2 * time.Second

// Options are the user's choices, for the daemon and for a command that runs without one.
type Options struct {
	Settings api.Settings
	// Version is the program's, for status.
	Version    string
	AllowOther bool
	// Repair lets a command set a store aside that is too damaged to open, and start afresh.
	Repair bool
	// WriteBackInterval replaces the mirror's own if it is not zero.
	WriteBackInterval time.Duration
}

// daemon is one run of Serve, and what its socket serves.
type daemon struct {
	api.Service
	place  Place
	kernel *vfs.Server

	// mounted is closed when kernel is set, and finished when result is.
	mounted, finished chan struct{}
	result            error
	// leaving is signalled when an Unmount call has taken the mount out of the tree.
	leaving chan struct{}
	// watcher is the progress of the latest Unmount call.
	watcher atomic.Pointer[api.Progress]
}

// Serve mounts the place, calls ready, and serves until it is unmounted or ctx
// ends. It returns when the plain files are complete.
func Serve(ctx context.Context, place Place, options Options, ready func(api.Status)) error {
	if err := prepare(place.Dir, options); err != nil {
		return err
	}
	work, stopWork := context.WithCancel(context.WithoutCancel(ctx))
	defer stopWork()
	go governMemory(work)

	info := api.Daemon{Dir: place.Dir, Store: place.Store, Mounted: true, PID: os.Getpid(), Version: options.Version}
	if Spawned() {
		info.LogFile = logPath(place.Store)
	}
	e, err := openEngine(ctx, info, options)
	if err != nil {
		return adviseRepair(err, place.Dir)
	}
	if err := startGuard(place.Dir); err != nil {
		return errors.Join(fmt.Errorf("start the daemon's guard: %w", err), e.close())
	}
	if err := e.mirror.TakeIn(ctx); err != nil {
		return errors.Join(err, e.close())
	}
	d := &daemon{
		Service: e.mediator, place: place,
		mounted: make(chan struct{}), finished: make(chan struct{}), leaving: make(chan struct{}, 1),
	}
	server, err := socket.Listen(place.Store, d)
	if err != nil {
		return errors.Join(err, e.close())
	}
	defer server.Wait()
	defer close(d.finished)

	status, err := d.mount(ctx, e, options)
	if err != nil {
		d.result = errors.Join(err, server.Stop(), e.close())
		return d.result
	}
	var workers sync.WaitGroup
	workers.Go(func() { e.mediator.Run(work) })
	workers.Go(func() { e.mirror.Run(work) })
	ready(status)
	announce(info)

	finish := e.finish
	if released := d.wait(ctx); !released {
		finish = e.abandon
	}
	_, _ = systemd.SdNotify(false, systemd.SdNotifyStopping)
	err = server.Stop()
	stopWork()
	workers.Wait()
	d.result = errors.Join(err, finish(api.WithProgress(ctx, d.report(ctx))))
	slog.Info("unmounted", "dir", place.Dir, "complete", d.result == nil)
	return d.result
}

// mount mounts the engine's tree, and returns its state as it was taken in.
func (d *daemon) mount(ctx context.Context, e *engine, options Options) (api.Status, error) {
	status, _ := d.Status(ctx, api.None{}) // only for the greeting, which must not block a mount
	status.Dir = d.place.Dir
	// Taking in can be long, and a mount or a writer may have come meanwhile.
	err := cmp.Or(vacate(d.place.Dir), refuseWriters(d.place.Dir))
	if err != nil {
		return status, err
	}
	if d.kernel, err = vfs.Mount(d.place.Dir, e.mediator, vfs.Options{AllowOther: options.AllowOther}); err != nil {
		return status, fmt.Errorf("cannot mount on %s: %w", d.place.Dir, err)
	}
	close(d.mounted)
	return status, nil
}

func prepare(dir string, options Options) error {
	// Whoever reads the log may go away; the mount must not.
	signal.Ignore(syscall.SIGPIPE)
	// A working directory under the mount would keep it busy.
	if err := os.Chdir("/"); err != nil {
		return err
	}
	if err := checkFUSE(options.AllowOther); err != nil {
		return err
	}
	if err := vacate(dir); err != nil {
		return err
	}
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return fmt.Errorf("cannot mount on %s: %w", dir, err)
	}
	return refuseWriters(dir)
}

// refuseWriters guards against processes on the plain files, whose locks the mediator cannot see.
func refuseWriters(dir string) error {
	if writers := writersIn(dir); len(writers) > 0 {
		return api.Errorf(api.ErrBusy, "%s is busy: files are open for writing in %s; stop that first, then try again", dir, writers)
	}
	return nil
}

// announce tells whoever started the daemon that it is ready.
func announce(info api.Daemon) {
	slog.Info("mounted", "dir", info.Dir, "store", info.Store, "version", info.Version)
	_, err := systemd.SdNotify(false, systemd.SdNotifyReady)
	if Spawned() {
		err = errors.Join(err, leaveCaller(info.LogFile))
	}
	if err != nil {
		slog.Warn("could not signal readiness", "error", err)
	}
}

// wait returns when the mount has left the tree, and reports whether the kernel
// has released it too. It has not while a process still holds a file, or
// another mount namespace holds a copy of the mount.
func (d *daemon) wait(ctx context.Context) (released bool) {
	ended := make(chan struct{})
	go func() {
		d.kernel.Wait()
		close(ended)
	}()
	select {
	case <-ended:
		return true
	case <-d.leaving:
	case <-ctx.Done():
		if err := unmountDir(d.place.Dir, lazily); err != nil {
			slog.Error("could not unmount", "error", err)
		}
	}
	select {
	case <-ended:
		return true
	case <-time.After(lingering):
		slog.Warn("stopping while the mount is still in use")
		return false
	}
}

// report passes the last write-back's progress to the daemon's own terminal
// and to whoever asked for the unmount.
func (d *daemon) report(ctx context.Context) api.Progress {
	return func(step api.Step) {
		if watcher := d.watcher.Load(); watcher != nil {
			(*watcher)(step)
		} else if !Spawned() {
			api.ProgressOf(ctx)(step)
		}
	}
}

// Unmount implements [socket.Control].
func (d *daemon) Unmount(ctx context.Context, _ api.None) (api.None, error) {
	select {
	case <-d.mounted:
	case <-d.finished:
		return api.None{}, d.result
	}
	d.watcher.Store(new(api.ProgressOf(ctx)))
	if err := unmountIdle(d.place.Dir); err != nil {
		d.watcher.Store(nil)
		return api.None{}, err
	}
	select {
	case d.leaving <- struct{}{}:
	default:
	}
	<-d.finished
	return api.None{}, d.result
}

// unmountIdle unmounts dir unless it is in use. The kernel lets go of a closed
// file a moment after close has returned, so a refusal is tried again.
func unmountIdle(dir string) error {
	const attempts, pause = 10, 50 * time.Millisecond
	var err error
	for range attempts {
		if err = unmountDir(dir, ifIdle); err == nil {
			return nil
		}
		if m, _ := mountOver(dir); m == nil {
			return nil // somebody else was quicker
		}
		time.Sleep(pause)
	}
	if users := usersOf(dir); len(users) > 0 {
		return api.Errorf(api.ErrBusy, "%s is busy: it is in use by %s; stop that or leave the directory, then try again", dir, users)
	}
	return fmt.Errorf("unmount %s: %w; 'sudo fuser -vm %s' shows who uses it", dir, err, Quote(dir))
}
