package integration

import (
	"os/exec"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"reasonix-mount/integration/harness"
)

// layersBelow names each top-level folder and those that it may import.
var layersBelow = map[string][]string{
	"cmd":         {"vfs", "recovery", "conflict", "store"},
	"vfs":         {"recovery", "conflict", "store"},
	"recovery":    {"conflict", "store"},
	"conflict":    nil,
	"store":       nil,
	"integration": {"vfs", "recovery", "conflict", "store"},
}

func TestImportsRunOneWay(t *testing.T) {
	t.Parallel()
	const module = "reasonix-mount/"
	list := exec.Command("go", "list", "-f", `{{.ImportPath}} {{join .Imports " "}}`, "./...")
	list.Dir = harness.Root(t)
	packages := harness.PlainDir(t).Output(list)
	require.Contains(t, packages, module+"store ")

	for line := range strings.Lines(packages) {
		fields := strings.Fields(line)
		pkg := strings.TrimPrefix(fields[0], module)
		layer, _, _ := strings.Cut(pkg, "/")
		assert.Contains(t, layersBelow, layer, "%s is in a new top-level folder", pkg)
		for _, imported := range fields[1:] {
			allowed := true
			if inner, ours := strings.CutPrefix(imported, module); ours {
				target, _, _ := strings.Cut(inner, "/")
				allowed = target == layer || slices.Contains(layersBelow[layer], target)
			} else if strings.HasPrefix(imported, "github.com/dgraph-io/badger") {
				allowed = layer == "store"
			} else if strings.HasPrefix(imported, "github.com/hanwen/go-fuse") {
				allowed = pkg == "vfs"
			}
			assert.True(t, allowed, "%s must not import %s", pkg, imported)
		}
	}
}
