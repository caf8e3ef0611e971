package daemon

import (
	"context"
	"errors"
	"sync"

	"reasonix-mount/vfs/api"
)

// engine is a store with its mediator and mirror, which are yet to be joined here.
type engine struct{}

type kernelMount interface{ Wait() }

func openEngine(context.Context, api.Daemon, Options) (*engine, error) {
	return nil, errors.New("this build has no mediator yet")
}

func storeOf(string) (string, bool)                  { return "", false }
func (*engine) service() api.Service                 { return nil }
func (*engine) mount(Options) (kernelMount, error)   { return nil, nil }
func (*engine) run(context.Context, *sync.WaitGroup) {}
func (*engine) takeIn(context.Context) error         { return nil }
func (*engine) writeBack(context.Context) error      { return nil }
func (*engine) finish(context.Context, bool) error   { return nil }
func (*engine) close() error                         { return nil }
