package daemon

import (
	"log/slog"
	"os"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestLogStaysBounded(t *testing.T) {
	store := t.TempDir()
	defer slog.SetDefault(slog.Default())
	logToFile(logPath(store))
	for range 10 * logMegabytes {
		slog.Warn(strings.Repeat("x", 1<<19))
	}
	// Old files are removed in the background.
	require.EventuallyWithT(t, func(t *assert.CollectT) {
		files, err := os.ReadDir(store)
		require.NoError(t, err)
		require.Len(t, files, 2)
		for _, file := range files {
			info, err := file.Info()
			require.NoError(t, err)
			require.LessOrEqual(t, info.Size(), int64(logMegabytes<<20))
		}
	}, time.Minute, 10*time.Millisecond)
}
