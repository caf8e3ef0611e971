// Package agents runs real coding agents for tests, against a mock model.
//
// The agents are pinned in package.json; `npm install --no-save --ignore-scripts` in this
// directory installs them. Each runs with telemetry off, a home of its own, and
// a network namespace that has only loopback, where the [Provider] listens.
//
//	rx := agents.NewReasonix(t, m.Dir)
//	rx.Say("first")
//	rx.Say("second TOOL", "--continue")
//	require.Contains(t, rx.Provider.Last(), "user: first")
package agents
