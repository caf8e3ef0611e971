package daemon

import (
	"context"
	"errors"

	"reasonix-mount/vfs/api"
	"reasonix-mount/vfs/mediator"
	"reasonix-mount/vfs/mirror"
)

// This file stands in for the parts of the mediator that are still being written.

type (
	later     struct{ unwritten }
	unwritten struct{ api.Service }
)

func (unwritten) Check(context.Context, api.CheckRequest) (api.CheckResult, error) {
	return api.CheckResult{}, nil
}

func (unwritten) Status(context.Context, api.None) (api.Status, error) {
	return api.Status{}, errors.ErrUnsupported
}

func (e *engine) service() api.Service {
	return struct {
		*mediator.Mediator
		later
	}{e.mediator, later{}}
}

func (e *engine) openMirror(dir string, options Options) (err error) {
	if m, ok := any(e.mediator).(interface{ Mirrored() mirror.Tree }); ok {
		e.mirror, err = mirror.Open(dir, e.store, m.Mirrored(), mirror.Options{Interval: options.WriteBackInterval, Retention: options.Settings.Retention})
	}
	if m, ok := any(e.mediator).(interface{ RepairFrom(*mirror.Mirror) }); ok && err == nil {
		m.RepairFrom(e.mirror)
	}
	return err
}

func (e *engine) closeMirror() error {
	if e.mirror == nil {
		return nil
	}
	return e.mirror.Close()
}

func (e *engine) takeIn(ctx context.Context) error {
	if e.mirror == nil {
		return nil
	}
	return e.mirror.TakeIn(ctx)
}

func (e *engine) writeBack(ctx context.Context) error {
	if e.mirror == nil {
		return nil
	}
	return e.mirror.WriteBack(ctx)
}

func (e *engine) runMirror(ctx context.Context) {
	if e.mirror != nil {
		e.mirror.Run(ctx)
	}
}
