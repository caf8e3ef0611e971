package web

import (
	"context"
	"errors"
	"mime"
	"net/http"
	"path"
	"strconv"
	"strings"

	"reasonix-mount/cmd/reasonix-mount/display"
	"reasonix-mount/vfs/api"
)

type sessionView struct {
	Here link
	// Version is the one asked for; Shown is its revision, also where it is the current one.
	api.Version
	Shown, Newest uint64
	Banners       paged[banner]
	Timeline      timeline
	// Either Comparison is set, or Messages.
	Comparison *comparison
	Messages   paged[api.Change]
}

// Restorable reports whether the version shown is an earlier one of a live file.
func (v sessionView) Restorable() bool {
	return v.Shown != v.Newest && !strings.HasPrefix(v.Path, ".mount/trash/")
}

// showSession shows a file's timeline beside one version: its messages, or with
// view=changes how it differs from the revision "against", by default the one before.
func (s *Server) showSession(w http.ResponseWriter, r *http.Request) error {
	version, err := versionOf(r)
	if err != nil {
		return err
	}
	view := sessionView{Version: version, Here: s.here(r)}
	if err := s.loadTimeline(r, &view); err != nil {
		return err
	}
	// A file in the trash has no episodes, but can be read.
	if view.Banners, err = s.banners(r, version.Path); err != nil && !errors.Is(err, api.ErrNotFound) {
		return err
	}
	f := frame{Title: display.Line(path.Base(version.Path)), Tab: "sessions", File: version.Path}
	if r.FormValue("view") == "changes" {
		err = s.loadComparison(r, &view)
	} else {
		err = s.loadMessages(r, &view)
		// New messages must not push away those being read.
		f.Refresh = view.Here.With("from", view.Messages.Pager.From).String()
	}
	if err != nil {
		return err
	}
	return s.show(w, r, f, "session", view)
}

func (s *Server) loadTimeline(r *http.Request, view *sessionView) error {
	log := func(page api.Page) (api.List[api.Revision], error) {
		return s.svc.Log(r.Context(), api.LogRequest{Path: view.Path, Page: page})
	}
	newest, err := log(api.Page{Limit: 1})
	if errors.Is(err, api.ErrInvalid) {
		return nil // a plain file has no history
	}
	if err != nil {
		return err
	}
	if len(newest.Items) > 0 {
		view.Newest = newest.Items[0].Revision
	}
	if view.Shown = view.Revision; view.Shown == 0 {
		view.Shown = view.Newest
	}
	revisions, err := loadPage(s, r, "versions", versionsPerPage, log)
	view.Timeline = drawTimeline(revisions)
	return err
}

// loadMessages opens a long session near its end, with room on the page for more.
func (s *Server) loadMessages(r *http.Request, view *sessionView) error {
	total, err := s.length(r.Context(), view.Version)
	if err != nil {
		return err
	}
	if r.FormValue("from") == "" && total > pageSize {
		r.Form.Set("from", strconv.Itoa(total-pageSize/2+1))
	}
	view.Messages, err = loadPage(s, r, "from", pageSize, func(page api.Page) (api.List[api.Change], error) {
		return s.messages(r.Context(), view.Version, page)
	})
	return err
}

func (s *Server) loadComparison(r *http.Request, view *sessionView) error {
	against, err := numberOf(r, "against")
	if err != nil {
		return err
	}
	var from api.Version
	if against > 0 {
		from = api.Version{Path: view.Path, Revision: uint64(against)}
	}
	c, err := s.compare(r, from, view.Version)
	view.Comparison = &c
	return err
}

// messages returns messages as changes with no Op, so that one template shows both.
func (s *Server) messages(ctx context.Context, version api.Version, page api.Page) (api.List[api.Change], error) {
	list, err := s.svc.Messages(ctx, api.MessagesRequest{Version: version, Page: page})
	changes := api.List[api.Change]{Total: list.Total}
	for _, message := range list.Items {
		changes.Items = append(changes.Items, api.Change{Message: message})
	}
	return changes, err
}

func (s *Server) length(ctx context.Context, version api.Version) (int, error) {
	list, err := s.messages(ctx, version, api.Page{Limit: 1})
	return list.Total, err
}

// download sends the bytes of a version, in a form that no browser displays.
func (s *Server) download(w http.ResponseWriter, r *http.Request) error {
	version, err := versionOf(r)
	if err != nil {
		return err
	}
	part, err := s.svc.ReadVersion(r.Context(), api.ReadRequest{Version: version})
	if err != nil {
		return err
	}
	size := part.Size
	w.Header().Set("Content-Type", "application/octet-stream")
	w.Header().Set("Content-Length", strconv.FormatInt(size, 10))
	w.Header().Set("Content-Disposition", mime.FormatMediaType("attachment", map[string]string{"filename": path.Base(version.Path)}))
	// After a failure the body is shorter than announced, which the client reports.
	next := api.ReadRequest{Version: api.Version{Path: version.Path, Revision: part.Revision}}
	for err == nil && len(part.Data) > 0 {
		_, err = w.Write(part.Data)
		if next.Offset += int64(len(part.Data)); err != nil || next.Offset >= size {
			break
		}
		part, err = s.svc.ReadVersion(r.Context(), next)
	}
	return nil
}
