package socket

import (
	"context"

	"reasonix-mount/vfs/api"
)

// Status implements [Control].
func (c Client) Status(ctx context.Context, req api.None) (api.Status, error) {
	return call[api.Status](ctx, c, "Status", req)
}

// Changes implements [Control].
func (c Client) Changes(ctx context.Context, req api.None) (uint64, error) {
	return call[uint64](ctx, c, "Changes", req)
}

// Sessions implements [Control].
func (c Client) Sessions(ctx context.Context, req api.SessionsRequest) (api.List[api.Session], error) {
	return call[api.List[api.Session]](ctx, c, "Sessions", req)
}

// Log implements [Control].
func (c Client) Log(ctx context.Context, req api.LogRequest) (api.List[api.Revision], error) {
	return call[api.List[api.Revision]](ctx, c, "Log", req)
}

// Messages implements [Control].
func (c Client) Messages(ctx context.Context, req api.MessagesRequest) (api.List[api.Message], error) {
	return call[api.List[api.Message]](ctx, c, "Messages", req)
}

// ReadVersion implements [Control].
func (c Client) ReadVersion(ctx context.Context, req api.ReadRequest) (api.ReadResult, error) {
	return call[api.ReadResult](ctx, c, "ReadVersion", req)
}

// Diff implements [Control].
func (c Client) Diff(ctx context.Context, req api.DiffRequest) (api.DiffResult, error) {
	return call[api.DiffResult](ctx, c, "Diff", req)
}

// Restore implements [Control].
func (c Client) Restore(ctx context.Context, req api.RestoreRequest) (api.RestoreResult, error) {
	return call[api.RestoreResult](ctx, c, "Restore", req)
}

// Trash implements [Control].
func (c Client) Trash(ctx context.Context, req api.TrashRequest) (api.List[api.TrashEntry], error) {
	return call[api.List[api.TrashEntry]](ctx, c, "Trash", req)
}

// Purge implements [Control].
func (c Client) Purge(ctx context.Context, req api.PurgeRequest) (api.PurgeResult, error) {
	return call[api.PurgeResult](ctx, c, "Purge", req)
}

// Episodes implements [Control].
func (c Client) Episodes(ctx context.Context, req api.EpisodesRequest) (api.List[api.Episode], error) {
	return call[api.List[api.Episode]](ctx, c, "Episodes", req)
}

// Preview implements [Control].
func (c Client) Preview(ctx context.Context, req api.Decision) (api.Outcome, error) {
	return call[api.Outcome](ctx, c, "Preview", req)
}

// Decide implements [Control].
func (c Client) Decide(ctx context.Context, req api.Decision) (api.Outcome, error) {
	return call[api.Outcome](ctx, c, "Decide", req)
}

// Checkpoint implements [Control].
func (c Client) Checkpoint(ctx context.Context, req api.CheckpointRequest) (api.Episode, error) {
	return call[api.Episode](ctx, c, "Checkpoint", req)
}

// Reset implements [Control].
func (c Client) Reset(ctx context.Context, req api.ResetRequest) (api.ResetResult, error) {
	return call[api.ResetResult](ctx, c, "Reset", req)
}

// Clean implements [Control].
func (c Client) Clean(ctx context.Context, req api.CleanRequest) (api.CleanResult, error) {
	return call[api.CleanResult](ctx, c, "Clean", req)
}

// Check implements [Control].
func (c Client) Check(ctx context.Context, req api.CheckRequest) (api.CheckResult, error) {
	return call[api.CheckResult](ctx, c, "Check", req)
}

// Unmount implements [Control].
func (c Client) Unmount(ctx context.Context, req api.None) (api.None, error) {
	return call[api.None](ctx, c, "Unmount", req)
}
