package web

import (
	"encoding/json"
	"net/http"
	"strings"

	"reasonix-mount/vfs/api"
)

// decide takes a form, or an [api.Decision] as JSON.
func (s *Server) decide(w http.ResponseWriter, r *http.Request) error {
	decision, err := decisionOf(r)
	if err != nil {
		return api.Errorf(api.ErrInvalid, "the decision cannot be read: %v", err)
	}
	outcome, err := s.svc.Decide(r.Context(), decision)
	if err != nil {
		return err
	}
	return s.answer(w, r, http.StatusOK, "decided", outcome)
}

func decisionOf(r *http.Request) (decision api.Decision, err error) {
	if sendsJSON(r) {
		err = json.NewDecoder(r.Body).Decode(&decision)
		return decision, err
	}
	err = r.ParseForm()
	decision = api.Decision{Episode: r.Form.Get("episode"), Action: api.Action(r.Form.Get("action"))}
	if decision.Action == api.Revise { // the three buttons share one form
		decision.Note = strings.TrimSpace(strings.ReplaceAll(r.Form.Get("note"), "\r\n", "\n"))
	}
	return decision, err
}

// cleaned is the result of a clean-up, and whether it can be taken further.
type cleaned struct {
	api.CleanResult
	Gentle bool `json:"-"`
}

// cleanedList is the start of a list of copies that may run to thousands.
type cleanedList struct {
	Copies []api.CleanedCopy
	More   int
}

// Few shortens Removed or Kept.
func (cleaned) Few(copies []api.CleanedCopy) cleanedList {
	shown := min(len(copies), 10)
	return cleanedList{copies[:shown], len(copies) - shown}
}

func (s *Server) clean(w http.ResponseWriter, r *http.Request) error {
	others := r.FormValue("others")
	req := api.CleanRequest{Merge: others == "merge", All: others == "trash"}
	if others != "" && !req.Merge && !req.All {
		return api.Errorf(api.ErrInvalid, "others must be merge or trash, not %q", others)
	}
	result, err := s.svc.Clean(r.Context(), req)
	if err != nil {
		return err
	}
	return s.answer(w, r, http.StatusOK, "cleaned", cleaned{result, others == ""})
}

// restore brings back a revision, or with none the trash entry of that name.
func (s *Server) restore(w http.ResponseWriter, r *http.Request) error {
	version, err := versionOf(r)
	if err != nil {
		return err
	}
	result, err := s.svc.Restore(r.Context(), api.RestoreRequest{Version: version})
	if err != nil {
		return err
	}
	return s.answer(w, r, http.StatusOK, "restored", result)
}
