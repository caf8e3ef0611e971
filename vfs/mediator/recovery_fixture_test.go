package mediator

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"reasonix-mount/recovery"
	"reasonix-mount/recovery/reasonix"
	"reasonix-mount/store"
	"reasonix-mount/vfs/api"
)

// copyRig drives a mediator through its file calls, with no kernel.
type copyRig struct {
	*Mediator
	t *testing.T
}

func newCopyRig(t *testing.T, settings api.Settings) *copyRig {
	st, err := store.Open(t.TempDir())
	require.NoError(t, err)
	t.Cleanup(func() { require.NoError(t, st.Close()) })
	r := &copyRig{&Mediator{store: st, options: Options{Root: "/sessions", Settings: settings}}, t}
	r.restart()
	return r
}

// restart forgets all that is in memory, as a kill does.
func (r *copyRig) restart() {
	m, err := New(r.store, r.options)
	require.NoError(r.t, err)
	r.Mediator = m
}

// write saves a file by rename, as a caller that the mediator does not know.
func (r *copyRig) write(name, content string) {
	_, opened, err := r.Create(Caller{}, RootFace, "tmp", 0o600, syscall.O_WRONLY)
	require.NoError(r.t, err)
	require.NoError(r.t, r.Write(Caller{}, opened.Handle, []byte(content), 0, 0, false))
	require.NoError(r.t, r.Release(opened.Handle))
	require.NoError(r.t, r.Rename(Caller{}, RootFace, "tmp", RootFace, name, 0))
}

func (r *copyRig) rm(name string) { require.NoError(r.t, r.Unlink(Caller{}, RootFace, name)) }

// lease takes a copy's lease, until release is called or the mediator restarts.
func (r *copyRig) lease(name string) (release func()) {
	r.write(reasonix.LeaseOf(name), "")
	f := r.resolve(reasonix.LeaseOf(name))
	f.locks = []lock{{process: &process{}}}
	return func() { f.locks = nil }
}

func (r *copyRig) read(name string) string {
	text, err := r.store.ReadAll(contentOf(r.resolve(name)))
	require.NoError(r.t, err)
	return string(text)
}

// messages returns what Reasonix would load from a session.
func (r *copyRig) messages(name string) string {
	session, err := reasonix.Read(r.sessionFS(), name)
	require.NoError(r.t, err)
	var text strings.Builder
	_, err = session.WriteTo(&text)
	require.NoError(r.t, err)
	return text.String()
}

func (r *copyRig) ls() (names []string) {
	r.beforeListing()
	for name, entry := range r.root.dir.entries {
		if !entry.file.Unlisted {
			names = append(names, name)
		}
	}
	slices.Sort(names)
	return names
}

func (r *copyRig) copies() []string {
	return slices.DeleteFunc(r.ls(), func(name string) bool {
		transcript, ok := recovery.CopyOf(name)
		return !ok || transcript != name
	})
}

func (r *copyRig) pass(d time.Duration) {
	time.Sleep(d)
	require.NoError(r.t, r.recoveryTick(time.Now()))
}

func (r *copyRig) episodes() []api.Episode {
	list, err := r.Episodes(context.Background(), api.EpisodesRequest{})
	require.NoError(r.t, err)
	return list.Items
}

func copyNumber(stem string, n int) string { return fmt.Sprintf("%s-recovery-%016x.jsonl", stem, n) }

func turnAbout(topic string) string {
	return fmt.Sprintf(`{"role":"user","content":"%s?"}`+"\n"+`{"role":"assistant","content":"%[1]s."}`+"\n", topic)
}

func eventLogOf(messages string) string {
	return `{"schema_version":1,"type":"replace","revision":1,"messages":[` + strings.ReplaceAll(strings.TrimSpace(messages), "\n", ",") + "]}\n"
}
