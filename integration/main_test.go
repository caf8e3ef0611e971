package integration

import (
	"testing"

	"reasonix-mount/integration/harness"
)

func TestMain(m *testing.M) { harness.Main(m) }
