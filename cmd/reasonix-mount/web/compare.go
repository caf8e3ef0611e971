package web

import (
	"net/http"

	"reasonix-mount/vfs/api"
)

// comparison is a page of what differs between two versions.
type comparison struct {
	From, To api.Version
	Hunks    []hunk
	Pager    pager
}

// hunk is a row of a comparison: messages that went, beside those that came after them.
type hunk struct{ Removed, Added []api.Change }

func (s *Server) compare(r *http.Request, from, to api.Version) (comparison, error) {
	var c comparison
	changes, err := loadPage(s, r, "from", pageSize, func(page api.Page) (api.List[api.Change], error) {
		diff, err := s.svc.Diff(r.Context(), api.DiffRequest{From: from, To: to, Page: page})
		c.From, c.To = diff.From, diff.To
		return diff.List, err
	})
	c.Pager = changes.Pager
	for i, change := range changes.Items {
		if i == 0 || change.Op == api.Removed && changes.Items[i-1].Op == api.Added {
			c.Hunks = append(c.Hunks, hunk{})
		}
		if last := &c.Hunks[len(c.Hunks)-1]; change.Op == api.Removed {
			last.Removed = append(last.Removed, change)
		} else {
			last.Added = append(last.Added, change)
		}
	}
	return c, err
}
