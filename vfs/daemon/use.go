package daemon

import (
	"context"
	"errors"
	"fmt"
	"os"

	"reasonix-mount/vfs/api"
	"reasonix-mount/vfs/socket"
)

// Use calls run with the place's service. If the place is not mounted, it takes
// the directory in first and writes it back afterwards.
func Use(ctx context.Context, place Place, options Options, run func(api.Service) error) error {
	live, err := place.Mounted()
	if err != nil {
		return err
	}
	if live {
		return run(socket.Client{StoreDir: place.Store})
	}
	if err := vacate(place.Dir); err != nil {
		return err
	}
	if info, err := os.Stat(place.Dir); err != nil || !info.IsDir() {
		return api.Errorf(api.ErrNotFound, "%s is not a directory", place.Dir)
	}
	service, err := openUnmounted(ctx, place, options)
	if err != nil {
		if live, _ := place.Mounted(); live { // a daemon was starting, and had the store
			return run(socket.Client{StoreDir: place.Store})
		}
		return adviseRepair(err, place.Dir)
	}
	return joinDistinct(run(service), service.close(ctx))
}

// joinDistinct joins two errors, unless the second only repeats the first.
func joinDistinct(first, second error) error {
	if first != nil && second != nil && first.Error() == second.Error() {
		return first
	}
	return errors.Join(first, second)
}

// Mounted reports whether a daemon serves the place.
func (p Place) Mounted() (bool, error) {
	m, err := mountOver(p.Dir)
	return m != nil && m.Dir == p.Dir && !m.dead(), err
}

// Unmount returns when dir is unmounted and its plain files are complete. For
// a dead mount, it does what the daemon would have done.
func Unmount(ctx context.Context, dir string, options Options) error {
	dir, err := Resolve(dir)
	if err != nil {
		return err
	}
	// This process must not be what keeps the mount busy.
	if err := os.Chdir("/"); err != nil {
		return err
	}
	m, err := mountOver(dir)
	switch {
	case err != nil:
		return err
	case m == nil:
		return api.Errorf(api.ErrNotFound, "%s is not mounted", dir)
	case m.Dir != dir:
		return fmt.Errorf("%s is inside the mount on %s; to unmount that, run: reasonix-mount unmount %s", dir, m.Dir, Quote(m.Dir))
	case m.dead():
		return Use(ctx, m.Place, options, func(api.Service) error { return refuseWriters(dir) })
	}
	_, err = socket.Client{StoreDir: m.Store}.Unmount(ctx, api.None{})
	return err
}
