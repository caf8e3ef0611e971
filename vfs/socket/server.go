package socket

import (
	"context"
	"encoding/gob"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"log/slog"
	"net"
	"os"
	"reflect"
	"runtime/debug"
	"sync"
	"time"

	"reasonix-mount/vfs/api"
)

const (
	// patience bounds the wait for a client, so that a stopped one cannot hold up an unmount.
	patience = 10 * time.Second
	// frameInterval spaces progress frames, and retries of a failed accept.
	frameInterval = 50 * time.Millisecond
)

// Server answers calls on the socket of one store.
type Server struct {
	control  reflect.Value
	dir      *os.File
	listener *net.UnixListener
	ctx      context.Context
	cancel   context.CancelFunc
	// serving is held for reading by each call of the service, so that Stop can wait them out.
	serving     sync.RWMutex
	connections sync.WaitGroup
}

// Listen serves control in the store's directory. The caller holds the store's
// lock, so a socket that is already there is a dead daemon's.
func Listen(storeDir string, control Control) (*Server, error) {
	dir, err := os.Open(storeDir)
	if err != nil {
		return nil, err
	}
	listener, err := listen(address(dir))
	if err != nil {
		return nil, errors.Join(fmt.Errorf("listen in %s: %w", storeDir, err), dir.Close())
	}
	// Going through the pointer keeps the static type, and so hides all methods but Control's.
	s := &Server{control: reflect.ValueOf(&control).Elem(), dir: dir, listener: listener}
	s.ctx, s.cancel = context.WithCancel(context.Background())
	s.connections.Go(s.accept)
	return s, nil
}

func listen(addr *net.UnixAddr) (*net.UnixListener, error) {
	if err := os.Remove(addr.Name); err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, err
	}
	listener, err := net.ListenUnix(addr.Net, addr)
	if err != nil {
		return nil, err
	}
	if err := os.Chmod(addr.Name, 0o600); err != nil {
		return nil, errors.Join(err, listener.Close())
	}
	return listener, nil
}

// Stop removes the socket, cancels the calls of the service and waits for
// them. Calls of Unmount go on, since they report on what follows.
func (s *Server) Stop() error {
	s.cancel()
	err := errors.Join(s.listener.Close(), s.dir.Close())
	s.serving.Lock()
	defer s.serving.Unlock()
	return err
}

// Wait returns when, after Stop, every call has been answered.
func (s *Server) Wait() { s.connections.Wait() }

func (s *Server) accept() {
	for {
		conn, err := s.listener.AcceptUnix()
		if errors.Is(err, net.ErrClosed) {
			return
		}
		if err != nil {
			time.Sleep(frameInterval)
			continue
		}
		s.connections.Go(func() {
			defer func() { _ = conn.Close() }()
			if err := s.answer(conn); err != nil && !errors.Is(err, io.EOF) {
				slog.Debug("a call on the socket broke off", "error", err)
			}
		})
	}
}

func (s *Server) answer(conn *net.UnixConn) error {
	if err := errors.Join(checkPeer(conn), conn.SetReadDeadline(time.Now().Add(patience))); err != nil {
		return err
	}
	in, out := gob.NewDecoder(conn), &reply{conn: conn, encoder: gob.NewEncoder(conn)}
	var name string
	if err := in.Decode(&name); err != nil {
		return err
	}
	method, known := s.control.Type().MethodByName(name)
	if !known {
		return out.end(reflect.Value{}, fmt.Errorf("the running daemon does not know %q; unmount and mount again to update it", name))
	}
	request := reflect.New(method.Type.In(1))
	if err := errors.Join(in.DecodeValue(request), conn.SetReadDeadline(time.Time{})); err != nil {
		return out.end(reflect.Value{}, err)
	}

	ctx, cancel := context.WithCancel(api.WithProgress(s.ctx, out.step))
	defer cancel()
	go func() {
		_, _ = io.Copy(io.Discard, conn)
		cancel()
	}()
	return out.end(s.invoke(ctx, method, request.Elem()))
}

func (s *Server) invoke(ctx context.Context, method reflect.Method, request reflect.Value) (result reflect.Value, err error) {
	if method.Name != "Unmount" {
		s.serving.RLock()
		defer s.serving.RUnlock()
		if s.ctx.Err() != nil {
			return result, errors.New("the directory is being unmounted; try again")
		}
	}
	defer func() {
		if cause := recover(); cause != nil {
			slog.Error("panic in a call", "method", method.Name, "cause", cause, "stack", string(debug.Stack()))
			err = fmt.Errorf("internal error in %s; the daemon's log has the details", method.Name)
		}
	}()
	results := s.control.Method(method.Index).Call([]reflect.Value{reflect.ValueOf(ctx), request})
	err, _ = results[1].Interface().(error)
	return results[0], err
}

// reply writes the frames of one call.
type reply struct {
	conn    *net.UnixConn
	encoder *gob.Encoder

	mu       sync.Mutex // guards what follows, and keeps steps out of the last frame
	nextStep time.Time
	ended    bool
}

func (r *reply) step(step api.Step) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if now := time.Now(); !r.ended && now.After(r.nextStep) {
		r.nextStep = now.Add(frameInterval)
		r.ended = r.send(frame{Step: &step}) != nil
	}
}

func (r *reply) end(result reflect.Value, failure error) error {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.ended = true
	if err := r.send(lastFrame(failure)); err != nil || failure != nil {
		return err
	}
	return r.encoder.EncodeValue(result)
}

func (r *reply) send(f frame) error {
	return errors.Join(r.conn.SetWriteDeadline(time.Now().Add(patience)), r.encoder.Encode(f))
}
