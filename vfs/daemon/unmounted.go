package daemon

import (
	"context"
	"sync/atomic"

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
}

func change[Request, Result any](ctx context.Context, u *unmounted, do func(context.Context, Request) (Result, error), req Request) (result Result, err error) {
	if err := refuseWriters(u.dir); err != nil {
		return result, err
	}
	if err := u.engine.takeIn(ctx); err != nil {
		return result, err
	}
	if result, err = do(ctx, req); err != nil {
		return result, err
	}
	return result, u.engine.writeBack(ctx)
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
	return change(ctx, u, u.Service.Check, req)
}
