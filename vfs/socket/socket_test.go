package socket_test

import (
	"context"
	"os"
	"path/filepath"
	"reflect"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"reasonix-mount/vfs/api"
	"reasonix-mount/vfs/socket"
)

// fake answers Log with log. Every other method panics.
type fake struct {
	socket.Control
	log func(context.Context, api.LogRequest) (api.List[api.Revision], error)
}

func (f fake) Log(ctx context.Context, req api.LogRequest) (api.List[api.Revision], error) {
	return f.log(ctx, req)
}

func (fake) Unmount(context.Context, api.None) (api.None, error) { return api.None{}, nil }

func serve(t *testing.T, control socket.Control) socket.Client {
	t.Helper()
	dir := filepath.Join(t.TempDir(), strings.Repeat("long", 60))
	require.NoError(t, os.Mkdir(dir, 0o700))
	require.NoError(t, os.WriteFile(filepath.Join(dir, "control.sock"), nil, 0o600), "a dead daemon's leftover")
	server, err := socket.Listen(dir, control)
	require.NoError(t, err)
	t.Cleanup(func() {
		require.NoError(t, server.Stop())
		server.Wait()
		require.NoFileExists(t, filepath.Join(dir, "control.sock"))
	})
	return socket.Client{StoreDir: dir}
}

func TestCallCarriesAnyBytesAndProgress(t *testing.T) {
	client := serve(t, fake{log: func(ctx context.Context, req api.LogRequest) (api.List[api.Revision], error) {
		api.ProgressOf(ctx)(api.Step{Task: "Reading", Done: 1, Total: 2})
		return api.List[api.Revision]{Items: []api.Revision{{How: req.Path}}, Total: req.Limit}, nil
	}})
	var steps []api.Step
	ctx := api.WithProgress(t.Context(), func(step api.Step) { steps = append(steps, step) })

	log, err := client.Log(ctx, api.LogRequest{Path: "a\xff\n会话", Page: api.Page{Limit: 7}})

	require.NoError(t, err)
	require.Equal(t, api.List[api.Revision]{Items: []api.Revision{{How: "a\xff\n会话"}}, Total: 7}, log)
	require.Equal(t, []api.Step{{Task: "Reading", Done: 1, Total: 2}}, steps)
}

func TestErrorsKeepTheirKind(t *testing.T) {
	for _, kind := range api.Kinds {
		client := serve(t, fake{log: func(context.Context, api.LogRequest) (api.List[api.Revision], error) {
			return api.List[api.Revision]{}, api.Errorf(kind, "100%% wrong")
		}})
		_, err := client.Log(t.Context(), api.LogRequest{})
		require.ErrorIs(t, err, kind)
		require.EqualError(t, err, "100% wrong")
	}
}

func TestHangingUpCancelsTheCall(t *testing.T) {
	ctx, cancel := context.WithCancel(t.Context())
	cancelled := make(chan struct{})
	client := serve(t, fake{log: func(ctx context.Context, _ api.LogRequest) (api.List[api.Revision], error) {
		cancel()
		<-ctx.Done()
		close(cancelled)
		return api.List[api.Revision]{}, ctx.Err()
	}})
	_, err := client.Log(ctx, api.LogRequest{})
	require.ErrorIs(t, err, context.Canceled)
	<-cancelled
}

// The fake's panics show that each request arrives, at the method of the same
// name, and that a panic ends only its own call.
func TestEveryMethodReachesItsNamesake(t *testing.T) {
	client := serve(t, fake{})
	for method := range reflect.TypeFor[api.Service]().Methods() {
		results := reflect.ValueOf(client).MethodByName(method.Name).
			Call([]reflect.Value{reflect.ValueOf(t.Context()), reflect.Zero(method.Type.In(1))})
		err, _ := results[1].Interface().(error)
		require.ErrorContains(t, err, "internal error in "+method.Name+";")
	}
	_, err := client.Unmount(t.Context(), api.None{})
	require.NoError(t, err)
}

func TestSocketIsTheOwnersAlone(t *testing.T) {
	info, err := os.Stat(filepath.Join(serve(t, fake{}).StoreDir, "control.sock"))
	require.NoError(t, err)
	require.Equal(t, os.FileMode(0o600), info.Mode().Perm())
}

func TestNoDaemon(t *testing.T) {
	require.ErrorIs(t, socket.Client{StoreDir: t.TempDir()}.Ping(), socket.ErrNoDaemon)
}
