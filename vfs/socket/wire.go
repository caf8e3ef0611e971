package socket

import (
	"context"
	"errors"
	"fmt"
	"net"
	"os"
	"slices"

	"golang.org/x/sys/unix"

	"reasonix-mount/vfs/api"
)

const fileName = "control.sock"

// Control is what the socket carries: the service, and the daemon's own end.
type Control interface {
	api.Service
	// Unmount returns when the plain files are complete and the store is closed.
	Unmount(ctx context.Context, _ api.None) (api.None, error)
}

// frame reports progress if Step is set, and otherwise ends the call.
type frame struct {
	Step  *api.Step
	Error string
	// Kind is one more than the error's index in api.Kinds, or 0.
	Kind int
}

func lastFrame(err error) frame {
	if err == nil {
		return frame{}
	}
	kind := slices.IndexFunc(api.Kinds, func(kind error) bool { return errors.Is(err, kind) })
	return frame{Error: err.Error(), Kind: kind + 1}
}

func (f frame) err() error {
	switch {
	case f.Error == "":
		return nil
	case f.Kind > 0 && f.Kind <= len(api.Kinds):
		return api.Errorf(api.Kinds[f.Kind-1], "%s", f.Error)
	default:
		return errors.New(f.Error)
	}
}

// address names the socket through an open directory, because an address
// holds only 107 bytes and a store's path may be longer.
func address(dir *os.File) *net.UnixAddr {
	return &net.UnixAddr{Net: "unix", Name: fmt.Sprintf("/proc/self/fd/%d/%s", dir.Fd(), fileName)}
}

// checkPeer fails unless the other end of conn runs as this process's user.
func checkPeer(conn *net.UnixConn) error {
	raw, err := conn.SyscallConn()
	if err != nil {
		return err
	}
	var peer *unix.Ucred
	var peerErr error
	err = raw.Control(func(fd uintptr) {
		peer, peerErr = unix.GetsockoptUcred(int(fd), unix.SOL_SOCKET, unix.SO_PEERCRED)
	})
	if err := errors.Join(err, peerErr); err != nil {
		return err
	}
	if int(peer.Uid) != os.Geteuid() {
		return fmt.Errorf("the other end of the socket belongs to uid %d; run the command as that user", peer.Uid)
	}
	return nil
}
