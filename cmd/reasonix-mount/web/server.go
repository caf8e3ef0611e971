package web

import (
	"context"
	"crypto/rand"
	"embed"
	"errors"
	"fmt"
	"html/template"
	"net"
	"net/http"
	"strconv"
	"time"

	"reasonix-mount/vfs/api"
)

var (
	//go:embed static
	staticFiles embed.FS
	//go:embed templates
	templateFiles embed.FS
)

// Server is the page of one directory.
type Server struct {
	svc       api.Service
	token     string
	templates *template.Template
	routes    *http.ServeMux
}

// NewServer returns a page with a token of its own.
func NewServer(svc api.Service) *Server {
	s := &Server{svc: svc, token: rand.Text(), routes: http.NewServeMux()}
	s.templates = template.Must(template.New("").Funcs(s.templateFuncs()).ParseFS(templateFiles, "templates/*.html"))
	for pattern, handle := range map[string]handler{
		"GET /{$}":                    s.showSessions,
		"GET /session/{path...}":      s.showSession,
		"GET /episode/{id}/{path...}": s.showEpisode,
		"GET /trash":                  s.showTrash,
		"GET /download/{path...}":     s.download,
		"GET /changes":                s.changes,
		"POST /session/recover":       s.decide,
		"POST /clean":                 s.clean,
		"POST /restore/{path...}":     s.restore,
	} {
		s.routes.Handle(pattern, s.reporting(handle))
	}
	s.routes.Handle("GET /static/{name}", http.FileServerFS(staticFiles))
	return s
}

// Listen opens a TCP port, and refuses any address but loopback.
func Listen(address string) (net.Listener, error) {
	host, port, err := net.SplitHostPort(address)
	if _, portErr := strconv.ParseUint(port, 10, 16); err != nil || portErr != nil {
		return nil, api.Errorf(api.ErrInvalid, "--listen %q is not an address with a port; write it like 127.0.0.1:8080", address)
	}
	if !isLoopback(host) {
		return nil, api.Errorf(api.ErrInvalid, "--listen %q is not a loopback address; use 127.0.0.1:%s, and ssh -L to reach it from elsewhere", address, port)
	}
	if host == localhost {
		host = "127.0.0.1" // whatever the resolver says
	}
	listener, err := net.Listen("tcp", net.JoinHostPort(host, port))
	if err != nil {
		return nil, fmt.Errorf("%w; choose another port with --listen", err)
	}
	return listener, nil
}

// URL returns where to open the page, showing the sessions whose path contains match.
func (s *Server) URL(address net.Addr, match string) string {
	return "http://" + address.String() + s.link("").With("match", match).String()
}

// Serve answers requests until ctx ends, and returns when none is running.
func (s *Server) Serve(ctx context.Context, listener net.Listener) error {
	server := &http.Server{
		Handler:           s,
		ReadHeaderTimeout: 10 * time.Second,
		BaseContext:       func(net.Listener) context.Context { return ctx },
	}
	failed := make(chan error, 1)
	go func() { failed <- server.Serve(listener) }()
	select {
	case err := <-failed:
		return err
	case <-ctx.Done():
	}
	// Browsers open connections ahead of need, which Shutdown would wait for.
	grace, cancel := context.WithTimeout(context.WithoutCancel(ctx), time.Second)
	defer cancel()
	if err := server.Shutdown(grace); !errors.Is(err, context.DeadlineExceeded) {
		return err
	}
	return server.Close()
}

func (s *Server) changes(w http.ResponseWriter, r *http.Request) error {
	changes, err := s.svc.Changes(r.Context(), api.None{})
	if err == nil {
		_, _ = fmt.Fprint(w, changes)
	}
	return err
}
