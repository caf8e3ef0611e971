package web

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"html/template"
	"net/http"
	"net/url"
	"path"
	"slices"
	"strings"

	"github.com/dustin/go-humanize"

	"reasonix-mount/cmd/reasonix-mount/display"
	"reasonix-mount/vfs/api"
)

// handler answers a request, or returns why it could not before writing anything.
type handler func(http.ResponseWriter, *http.Request) error

// frame is what surrounds every view.
type frame struct {
	// Tab is the tab that the view belongs to.
	Title, Tab string
	// File heads a view of one file, beside its live writers.
	File   string
	Status api.Status
	// Refresh is where the script fetches the view again. It is empty for the answer to an action.
	Refresh string
	Body    template.HTML
}

// Writers returns the live writers of File.
func (f frame) Writers() []api.Activity {
	return slices.DeleteFunc(slices.Clone(f.Status.Writers), func(a api.Activity) bool { return a.Path != f.File })
}

// show renders a view that keeps itself up to date.
func (s *Server) show(w http.ResponseWriter, r *http.Request, f frame, name string, view any) (err error) {
	if f.Status, err = s.svc.Status(r.Context(), api.None{}); err != nil {
		return err
	}
	if f.Refresh == "" {
		f.Refresh = s.here(r).String()
	}
	return s.render(w, http.StatusOK, f, name, view)
}

// answer reports what came of an action: as JSON to a program that asks for it,
// and otherwise as a page with one notice, which the script lifts out.
func (s *Server) answer(w http.ResponseWriter, r *http.Request, status int, name string, result any) error {
	if !strings.Contains(r.Header.Get("Accept"), jsonType) && !sendsJSON(r) {
		return s.render(w, status, frame{Title: http.StatusText(status)}, name, result)
	}
	w.Header().Set("Content-Type", jsonType)
	w.WriteHeader(status)
	_ = json.NewEncoder(w).Encode(result) // fails only if the client has gone
	return nil
}

const jsonType = "application/json"

func sendsJSON(r *http.Request) bool {
	return strings.HasPrefix(r.Header.Get("Content-Type"), jsonType)
}

func (s *Server) render(w http.ResponseWriter, status int, f frame, name string, view any) error {
	var body, page bytes.Buffer
	if err := s.templates.ExecuteTemplate(&body, name, view); err != nil {
		return err
	}
	f.Body = template.HTML(body.String()) // escaped by the template above
	if err := s.templates.ExecuteTemplate(&page, "frame", f); err != nil {
		return err
	}
	w.Header().Set("Content-Type", "text/html; charset=utf-8")
	w.WriteHeader(status)
	_, _ = page.WriteTo(w) // fails only if the client has gone
	return nil
}

type failure struct {
	Error string `json:"error"`
}

// reporting turns a handler's error into an answer.
func (s *Server) reporting(handle handler) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		if err := handle(w, r); err != nil {
			if err := s.answer(w, r, statusOf(err), "failed", failure{err.Error()}); err != nil {
				http.Error(w, err.Error(), http.StatusInternalServerError)
			}
		}
	}
}

func statusOf(err error) int {
	switch {
	case errors.Is(err, api.ErrNotFound):
		return http.StatusNotFound
	case errors.Is(err, api.ErrInvalid):
		return http.StatusBadRequest
	case errors.Is(err, api.ErrBusy):
		return http.StatusConflict
	default:
		return http.StatusInternalServerError
	}
}

// templateFuncs are the words of the templates. html/template keeps users' text
// from becoming markup; line and text also spell out what would be invisible.
func (s *Server) templateFuncs() template.FuncMap {
	return template.FuncMap{
		"link":    func(parts ...string) link { return s.link(strings.Join(parts, "/")) },
		"id":      url.PathEscape,
		"line":    display.Line,
		"text":    display.Text,
		"fold":    fold,
		"base":    func(p string) string { return display.Line(path.Base(p)) },
		"folder":  func(p string) string { dir, _ := path.Split(p); return display.Line(dir) },
		"process": processName,
		"size":    display.Size,
		"when":    display.Time,
		"count":   display.Count[int],
		"number":  func(n int) string { return humanize.Comma(int64(n)) },
		"add":     func(a, b int) int { return a + b },
	}
}

// processName has a word for the zero writer too: an import, a restore, or a process out of sight.
func processName(w api.Writer) string { return display.Process(cmp.Or(w.Command, "other"), w.PID) }

// folded is a long text, parted into what is shown at once and what on request.
type folded struct{ Start, Rest string }

func fold(text string) folded {
	const mostLines, mostRunes, leastRest = 10, 700, 200
	text = strings.TrimRight(display.Text(text), "\n")
	lines, runes := 0, 0
	for at, r := range text {
		if runes++; r == '\n' {
			lines++
		}
		// A word is kept whole, unless it is endless or the script has no spaces.
		full := lines == mostLines || runes > mostRunes && (r == ' ' || r == '\n') || runes > mostRunes+40
		if full && (len(text)-at > leastRest || strings.Count(text[at:], "\n") > mostLines) {
			return folded{text[:at], text[at:]}
		}
	}
	return folded{Start: text}
}
