package web

import (
	"fmt"
	"maps"
	"net/http"
	"net/url"
	"strconv"

	"reasonix-mount/vfs/api"
)

// link is a URL of this page, token included. Its methods return changed copies.
type link struct {
	path  string
	query url.Values
}

func (s *Server) link(path string) link {
	return link{path: "/" + path, query: url.Values{"token": {s.token}}}
}

// here returns the link that r asked for.
func (s *Server) here(r *http.Request) link {
	return link{path: r.URL.Path, query: r.URL.Query()}.With("token", s.token)
}

// With sets a parameter, or removes it if the value is empty.
func (l link) With(name string, value any) link {
	l.query = maps.Clone(l.query)
	l.query.Del(name)
	if text := fmt.Sprint(value); text != "" {
		l.query.Set(name, text)
	}
	return l
}

// Without removes parameters.
func (l link) Without(names ...string) link {
	for _, name := range names {
		l = l.With(name, "")
	}
	return l
}

// Query returns the parameters, which a GET form has to repeat as fields.
func (l link) Query() url.Values { return l.query }

func (l link) String() string {
	return (&url.URL{Path: l.path, RawQuery: l.query.Encode()}).String()
}

// numberOf returns a parameter that counts from 1, or 0 if it is absent.
func numberOf(r *http.Request, name string) (int, error) {
	text := r.FormValue(name)
	if text == "" {
		return 0, nil
	}
	number, err := strconv.Atoi(text)
	if err != nil || number < 1 {
		return 0, api.Errorf(api.ErrInvalid, "%s must be a number from 1 up, not %q", name, text)
	}
	return number, nil
}
