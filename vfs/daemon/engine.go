package daemon

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"slices"
	"strings"
	"time"

	"reasonix-mount/store"
	"reasonix-mount/vfs/api"
	"reasonix-mount/vfs/mediator"
	"reasonix-mount/vfs/mirror"
)

// storePatience is how long to wait for a store that a command, or a daemon
// that is starting or ending, has open.
const storePatience = 15 * time.Second

// engine is all that serves a directory, short of the kernel and the socket.
type engine struct {
	store    *store.Store
	mediator *mediator.Mediator
	mirror   *mirror.Mirror
}

// openEngine takes the store's lock and loads the tree.
func openEngine(ctx context.Context, info api.Daemon, options Options) (*engine, error) {
	st, err := openStore(ctx, info.Store)
	if err != nil {
		return nil, err
	}
	if info.LogFile != "" {
		logToFile(info.LogFile)
	}
	// On a full disk this fails, and Locate goes by the marker alone.
	_ = recordDir(info.Store, info.Dir)

	e := &engine{store: st}
	if e.mediator, err = mediator.New(st, mediator.Options{Root: info.Dir, Settings: options.Settings, Daemon: info}); err != nil {
		return nil, errors.Join(err, st.Close())
	}
	keeping := mirror.Options{Interval: options.WriteBackInterval, Retention: options.Settings.Retention}
	if e.mirror, err = mirror.Open(info.Dir, st, e.mediator.Mirrored(), keeping); err != nil {
		return nil, errors.Join(err, st.Close())
	}
	e.mediator.RepairFrom(e.mirror)
	return e, nil
}

func openStore(ctx context.Context, path string) (*store.Store, error) {
	for deadline := time.Now().Add(storePatience); ; {
		st, err := store.Open(path)
		switch {
		case errors.Is(err, store.ErrNewerFormat):
			return nil, fmt.Errorf("%w; upgrade reasonix-mount", err)
		case errors.Is(err, store.ErrNotAStore):
			return nil, fmt.Errorf("%w; choose another place with --store", err)
		case errors.Is(err, store.ErrFull):
			return nil, fmt.Errorf("%w; free some space, then try again", err)
		case !errors.Is(err, store.ErrInUse):
			return st, err
		case time.Now().After(deadline) || servesAMount(path):
			return nil, api.Errorf(api.ErrBusy, "the store %s is in use by %s; end that first, or choose another place with --store", path, usersOf(path))
		}
		api.ProgressOf(ctx)(api.Step{Task: "Waiting for the store"})
		select {
		case <-ctx.Done():
			return nil, ctx.Err()
		case <-time.After(20 * time.Millisecond):
		}
	}
}

// servesAMount reports whether the store's daemon is there to stay.
func servesAMount(storeDir string) bool {
	all, _ := mounts()
	return slices.ContainsFunc(all, func(m mount) bool { return m.Store == storeDir && !m.dead() })
}

// adviseRepair adds the way out to an error about a damaged store.
func adviseRepair(err error, dir string) error {
	if !errors.Is(err, store.ErrCorrupt) || strings.Contains(err.Error(), "--repair") {
		return err
	}
	return fmt.Errorf("%w; to mend it, run: reasonix-mount check %s --repair", err, Quote(dir))
}

// finish makes the plain files complete and closes the engine. It cannot be
// cancelled: an interrupt is what asks for it.
func (e *engine) finish(ctx context.Context) error {
	err := errors.Join(e.mediator.Close(), e.mirror.WriteBack(context.WithoutCancel(ctx)))
	if err := e.mediator.Tidy(); err != nil {
		slog.Warn("space was not reclaimed", "error", err)
	}
	return errors.Join(err, e.close())
}

// abandon is finish for a mount that may still send requests. It leaves the
// engine open, for the process to exit as safely as it can be killed.
func (e *engine) abandon(ctx context.Context) error {
	return errors.Join(e.mirror.WriteBack(context.WithoutCancel(ctx)), e.store.Sync())
}

// close releases the store and writes nothing back.
func (e *engine) close() error { return errors.Join(e.mirror.Close(), e.store.Close()) }
