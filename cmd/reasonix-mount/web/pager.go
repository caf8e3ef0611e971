package web

import (
	"net/http"

	"reasonix-mount/vfs/api"
)

// pageSize is the length of a page in most lists.
const pageSize = 50

// pager says which part of a list is shown, and links to the others.
type pager struct {
	Here link
	// Param is the parameter that holds From.
	Param string
	// From and To are the first and last item shown, counted from 1.
	From, To, Total, Size int
}

// paged is the part of a list that a view shows.
type paged[T any] struct {
	Items []T
	Pager pager
}

// loadPage fetches the page that starts at the request's parameter param. If the
// list ends before that, as when it has shrunk, it fetches the last page.
func loadPage[T any](s *Server, r *http.Request, param string, size int, fetch func(api.Page) (api.List[T], error)) (paged[T], error) {
	from, err := numberOf(r, param)
	if err != nil {
		return paged[T]{}, err
	}
	p := pager{Here: s.here(r), Param: param, From: max(from, 1), Size: size}
	list, err := fetch(api.Page{Offset: p.From - 1, Limit: size})
	if p.Total = list.Total; err == nil && p.From > max(p.Total, 1) {
		p.From = p.lastFrom()
		list, err = fetch(api.Page{Offset: p.From - 1, Limit: size})
	}
	p.To = p.From + len(list.Items) - 1
	return paged[T]{Items: list.Items, Pager: p}, err
}

func (p pager) lastFrom() int { return max(p.Total-1, 0)/p.Size*p.Size + 1 }

// step is a link of a pager. One that leads nowhere stays, so that it keeps the focus.
type step struct {
	Label, Sign string
	To          link
	Disabled    bool
}

// Steps returns the links to other pages, or none if the list is all there.
func (p pager) Steps() []step {
	atStart, atEnd := p.From == 1, p.To >= p.Total
	if atStart && atEnd {
		return nil
	}
	to := func(label, sign string, from int, disabled bool) step {
		if disabled {
			from = p.From
		}
		return step{label, sign, p.Here.With(p.Param, from), disabled}
	}
	return []step{
		to("First", "«", 1, atStart),
		to("Previous", "‹", max(p.From-p.Size, 1), atStart),
		to("Next", "›", p.To+1, atEnd),
		to("Last", "»", max(p.lastFrom(), p.To+1), atEnd),
	}
}
