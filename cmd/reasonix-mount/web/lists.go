package web

import (
	"net/http"

	"reasonix-mount/vfs/api"
)

type sessionsView struct {
	Match    string
	Banners  paged[banner]
	Sessions paged[api.Session]
}

func (s *Server) showSessions(w http.ResponseWriter, r *http.Request) (err error) {
	view := sessionsView{Match: r.FormValue("match")}
	if view.Banners, err = s.banners(r, ""); err != nil {
		return err
	}
	view.Sessions, err = loadPage(s, r, "from", pageSize, func(page api.Page) (api.List[api.Session], error) {
		return s.svc.Sessions(r.Context(), api.SessionsRequest{Match: view.Match, Page: page})
	})
	if err != nil {
		return err
	}
	return s.show(w, r, frame{Title: "Sessions", Tab: "sessions"}, "sessions", view)
}

func (s *Server) showTrash(w http.ResponseWriter, r *http.Request) error {
	entries, err := loadPage(s, r, "from", pageSize, func(page api.Page) (api.List[api.TrashEntry], error) {
		return s.svc.Trash(r.Context(), api.TrashRequest{Page: page})
	})
	if err != nil {
		return err
	}
	return s.show(w, r, frame{Title: "Trash", Tab: "trash"}, "trash", entries)
}
