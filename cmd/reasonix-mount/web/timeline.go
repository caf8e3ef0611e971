package web

import (
	"slices"

	"reasonix-mount/vfs/api"
)

const (
	versionsPerPage = 20
	// colours is how many lane colours the style sheet has.
	colours = 6
	// Lanes stand laneGap apart, or closer where they would need more than lanesWidth.
	laneGap, lanesWidth, laneMargin = 18, 95, 10
)

// timeline is a page of versions, newest first, each in its writer's lane.
type timeline struct {
	Lanes []lane
	Stops []stop
	Width int
	Pager pager
}

type lane struct {
	Writer    api.Writer
	X, Colour int
}

// stop is a version on the timeline.
type stop struct {
	api.Revision
	Lane lane
	// Before is the lane of the version below it, if that is on the page.
	Before *lane
}

// drawTimeline gives out lanes oldest writer first, so that a new writer moves no other.
func drawTimeline(revisions paged[api.Revision]) timeline {
	var writers []api.Writer
	for _, revision := range slices.Backward(revisions.Items) {
		if !slices.Contains(writers, revision.Writer) {
			writers = append(writers, revision.Writer)
		}
	}
	t := timeline{Pager: revisions.Pager}
	gap := min(laneGap, lanesWidth/max(len(writers)-1, 1))
	for i, writer := range writers {
		t.Lanes = append(t.Lanes, lane{Writer: writer, X: laneMargin + i*gap, Colour: i % colours})
		t.Width = 2*laneMargin + i*gap
	}
	for i, revision := range revisions.Items {
		at := &t.Lanes[slices.Index(writers, revision.Writer)]
		t.Stops = append(t.Stops, stop{Revision: revision, Lane: *at})
		if i > 0 {
			t.Stops[i-1].Before = at
		}
	}
	return t
}
