package web

import (
	"context"
	"errors"
	"net/http"
	"slices"

	"reasonix-mount/vfs/api"
)

const (
	bannersPerPage = 3
	// bannerMessages is how many messages each side of a banner shows.
	bannerMessages = 4
)

// banner is an episode with what a person needs to decide it.
type banner struct {
	api.Episode
	// Ours is the end of the session. Theirs is what the copy would bring, or else its end.
	Ours, Theirs     excerpt
	Continue, Revise preview
}

// Rejects reports whether Revise would take a pending action out.
func (b banner) Rejects() bool {
	return b.Revise.Added < b.Continue.Added || b.Revise.Removed > b.Continue.Removed
}

// excerpt is the last few of Total messages, or why there are none.
type excerpt struct {
	Messages []api.Change
	Total    int
	// New says that the session lacks these messages.
	New bool
	Err error
}

// preview is what a decision would change, or why it cannot be taken now.
type preview struct {
	api.Outcome
	Err error
}

// banners returns a page of the episodes of a session, or of all for the empty path.
func (s *Server) banners(r *http.Request, path string) (paged[banner], error) {
	episodes, err := loadPage(s, r, "episodes", bannersPerPage, func(page api.Page) (api.List[api.Episode], error) {
		return s.svc.Episodes(r.Context(), api.EpisodesRequest{Path: path, Page: page})
	})
	banners := paged[banner]{Pager: episodes.Pager}
	for _, episode := range episodes.Items {
		banners.Items = append(banners.Items, s.banner(r.Context(), episode))
	}
	return banners, err
}

// banner never fails: an episode whose files cannot be read must still be discardable.
func (s *Server) banner(ctx context.Context, episode api.Episode) banner {
	b := banner{Episode: episode, Ours: s.ending(ctx, episode.Session)}
	b.Continue.Outcome, b.Continue.Err = s.svc.Preview(ctx, api.Decision{Episode: episode.ID, Action: api.Continue})
	b.Revise.Outcome, b.Revise.Err = s.svc.Preview(ctx, api.Decision{Episode: episode.ID, Action: api.Revise})
	brought := slices.DeleteFunc(slices.Clone(b.Continue.Changes), func(c api.Change) bool { return c.Op != api.Added })
	switch {
	// A pending action stands last, and is what a person most needs to see. A
	// preview that was cut short lacks it, and the copy's own end is shown instead.
	case len(brought) > 0 && len(brought) == b.Continue.Added:
		b.Theirs = excerpt{Messages: brought[max(len(brought)-bannerMessages, 0):], Total: len(brought), New: true}
	case episode.Copy != "":
		b.Theirs = s.ending(ctx, episode.Copy)
	}
	return b
}

// ending returns the last messages of a file.
func (s *Server) ending(ctx context.Context, path string) excerpt {
	version := api.Version{Path: path}
	total, err := s.length(ctx, version)
	if err != nil {
		return excerpt{Err: err}
	}
	list, err := s.messages(ctx, version, api.Page{Offset: max(total-bannerMessages, 0), Limit: bannerMessages})
	return excerpt{Messages: list.Items, Total: list.Total, Err: err}
}

type episodeView struct {
	Banner     banner
	Comparison comparison
}

// showEpisode shows one banner, and all that differs between its session and its copy.
func (s *Server) showEpisode(w http.ResponseWriter, r *http.Request) error {
	session, err := versionOf(r)
	if err != nil {
		return err
	}
	episodes, err := s.svc.Episodes(r.Context(), api.EpisodesRequest{Path: session.Path})
	if err != nil && !errors.Is(err, api.ErrNotFound) {
		return err
	}
	at := slices.IndexFunc(episodes.Items, func(e api.Episode) bool { return e.ID == r.PathValue("id") })
	if at < 0 {
		// It has been decided, and the session shows what came of that.
		http.Redirect(w, r, s.link("session/"+session.Path).String(), http.StatusSeeOther)
		return nil
	}
	episode := episodes.Items[at]
	view := episodeView{Banner: s.banner(r.Context(), episode)}
	if episode.Copy != "" {
		view.Comparison, err = s.compare(r, api.Version{Path: episode.Session}, api.Version{Path: episode.Copy})
		if err != nil && !errors.Is(err, api.ErrNotFound) { // a copy may outlive its session
			return err
		}
	}
	return s.show(w, r, frame{Title: "Recovery paused", Tab: "sessions"}, "episode", view)
}
