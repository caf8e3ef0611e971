package recovery

import (
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"reasonix-mount/store"
)

func TestAuditLogIsBoundedAndMergesDoNotPushDecisionsOut(t *testing.T) {
	st, err := store.Open(t.TempDir())
	require.NoError(t, err)
	defer st.Close()
	log := NewAuditLog(st)
	add := func(mode store.Mode, outcome store.Outcome, path string) {
		var tx store.Tx
		log.Add(&tx, store.AuditEntry{Mode: mode, Outcome: outcome, Path: path})
		require.NoError(t, st.Commit(&tx))
		require.NoError(t, log.Trim())
	}
	add(store.ModeDecision, store.Outcome(Discard), "dir/first.jsonl")
	const merges = 2 * shelfSize
	for i := range merges {
		if i == shelfSize+100 {
			log = NewAuditLog(st) // a restart
		}
		add(store.ModeSave, store.OutcomeMerged, fmt.Sprint(i, ".jsonl"))
	}

	var out strings.Builder
	require.NoError(t, log.Print(&out))
	lines := strings.Split(strings.TrimSpace(out.String()), "\n")
	require.InDelta(t, shelfSize+trimSlack/2, len(lines), trimSlack/2+1)
	require.Contains(t, lines[0], `"branch_id":"first","mode":"decision","outcome":"discard"`)
	require.Contains(t, lines[len(lines)-1], fmt.Sprintf(`"path":"%d.jsonl"`, merges-1))
}
