package daemon

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"sync/atomic"

	"reasonix-mount/store"
	"reasonix-mount/vfs/api"
)

// unmounted is the service of a directory that other programs reach directly.
// A prompt or a web page may stay open for long, so each change starts from
// what is on disk then, and is on disk when it returns.
type unmounted struct {
	api.Service
	engine *engine
	dir    string
	// dryRun is set by a call that promised to leave the directory as it is.
	dryRun atomic.Bool
	// setAside says what became of a store that was too damaged to open.
	setAside []api.Problem
}

func openUnmounted(ctx context.Context, place Place, options Options) (*unmounted, error) {
	u := &unmounted{dir: place.Dir}
	info := api.Daemon{Dir: place.Dir, Store: place.Store, Version: options.Version}
	if options.Repair {
		// Whatever makes this fail makes opening fail too, and is dealt with there.
		if mended, _ := store.MendTables(place.Store); mended > 0 {
			u.setAside = []api.Problem{{Detail: fmt.Sprintf("%d of its files were unreadable, and were rewritten with what is left", mended), Repaired: true}}
		}
	}
	e, err := openEngine(ctx, info, options)
	if options.Repair && errors.Is(err, store.ErrCorrupt) {
		aside, asideErr := store.SetAside(place.Store)
		if asideErr != nil {
			return nil, errors.Join(err, asideErr)
		}
		detail := fmt.Sprintf("%v; it was moved to %s and made anew from the plain files, without history", err, aside)
		u.setAside = []api.Problem{{Detail: detail, Repaired: true}}
		e, err = openEngine(ctx, info, options)
	}
	if err != nil {
		return nil, err
	}
	u.Service, u.engine = e.mediator, e
	// What is whole can still be read, and check is there to find what is not.
	if err := unlessCorrupt(e.mirror.TakeIn(ctx)); err != nil {
		return nil, errors.Join(err, e.close())
	}
	return u, nil
}

func unlessCorrupt(err error) error {
	if errors.Is(err, store.ErrCorrupt) {
		return nil
	}
	return err
}

func (u *unmounted) close(ctx context.Context) error {
	if u.dryRun.Load() || len(writersIn(u.dir)) > 0 {
		return u.engine.close()
	}
	return u.engine.finish(ctx)
}

func change[Request, Result any](ctx context.Context, u *unmounted, do func(context.Context, Request) (Result, error), req Request) (result Result, err error) {
	if err := refuseWriters(u.dir); err != nil {
		return result, err
	}
	if err := u.engine.mirror.TakeIn(ctx); err != nil {
		return result, err
	}
	if result, err = do(ctx, req); err != nil {
		return result, err
	}
	return result, u.engine.mirror.WriteBack(ctx)
}

func (u *unmounted) Restore(ctx context.Context, req api.RestoreRequest) (api.RestoreResult, error) {
	return change(ctx, u, u.Service.Restore, req)
}

func (u *unmounted) Purge(ctx context.Context, req api.PurgeRequest) (api.PurgeResult, error) {
	return change(ctx, u, u.Service.Purge, req)
}

func (u *unmounted) Decide(ctx context.Context, req api.Decision) (api.Outcome, error) {
	return change(ctx, u, u.Service.Decide, req)
}

func (u *unmounted) Reset(ctx context.Context, req api.ResetRequest) (api.ResetResult, error) {
	return change(ctx, u, u.Service.Reset, req)
}

func (u *unmounted) Clean(ctx context.Context, req api.CleanRequest) (api.CleanResult, error) {
	u.dryRun.Store(req.DryRun)
	if req.DryRun {
		return u.Service.Clean(ctx, req)
	}
	return change(ctx, u, u.Service.Clean, req)
}

func (u *unmounted) Check(ctx context.Context, req api.CheckRequest) (api.CheckResult, error) {
	if !req.Repair {
		return u.Service.Check(ctx, req)
	}
	if err := refuseWriters(u.dir); err != nil {
		return api.CheckResult{}, err
	}
	result, err := u.Service.Check(ctx, req)
	result.Problems = slices.Concat(u.setAside, result.Problems)
	return result, err
}
