package socket

import (
	"context"
	"encoding/gob"
	"errors"
	"fmt"
	"net"
	"os"

	"reasonix-mount/vfs/api"
)

// ErrNoDaemon means that nothing listens in the store's directory.
var ErrNoDaemon = errors.New("the daemon is not running")

// Client calls the daemon of the store at StoreDir. It keeps no connection,
// so it outlives a restart of the daemon.
type Client struct {
	StoreDir string
}

var _ Control = Client{}

// Ping fails unless a daemon of this user listens.
func (c Client) Ping() error {
	conn, err := c.dial()
	if err != nil {
		return err
	}
	return conn.Close()
}

func (c Client) dial() (*net.UnixConn, error) {
	dir, err := os.Open(c.StoreDir)
	if err != nil {
		return nil, fmt.Errorf("%w: %w", ErrNoDaemon, err)
	}
	defer func() { _ = dir.Close() }()
	conn, err := net.DialUnix("unix", nil, address(dir))
	if err != nil {
		return nil, fmt.Errorf("%w on the store %s", ErrNoDaemon, c.StoreDir)
	}
	if err := checkPeer(conn); err != nil {
		return nil, errors.Join(err, conn.Close())
	}
	return conn, nil
}

func call[Result, Request any](ctx context.Context, c Client, method string, request Request) (Result, error) {
	var result Result
	conn, err := c.dial()
	if err != nil {
		return result, err
	}
	hangUp := func() { _ = conn.Close() }
	defer hangUp()
	defer context.AfterFunc(ctx, hangUp)()

	broken := func(err error) error {
		if err == nil || ctx.Err() != nil {
			return ctx.Err()
		}
		return fmt.Errorf("the daemon stopped answering (%w); run the mount command again", err)
	}
	out, in := gob.NewEncoder(conn), gob.NewDecoder(conn)
	// A daemon that refuses the method hangs up early, and its answer says more than the failed write.
	_ = errors.Join(out.Encode(method), out.Encode(request))
	for {
		var f frame
		if err := in.Decode(&f); err != nil {
			return result, broken(err)
		}
		if f.Step != nil {
			api.ProgressOf(ctx)(*f.Step)
			continue
		}
		if err := f.err(); err != nil {
			return result, err
		}
		err := in.Decode(&result)
		return result, broken(err)
	}
}
