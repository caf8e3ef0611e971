package web

import (
	"cmp"
	"crypto/subtle"
	"net/http"
	"net/netip"
	"net/url"
	"path"
	"path/filepath"
	"strings"

	"reasonix-mount/vfs/api"
)

const (
	localhost = "localhost"
	maxBody   = 1 << 20

	contentPolicy = "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; connect-src 'self'; " +
		"form-action 'self'; base-uri 'none'; frame-ancestors 'none'"
)

// ServeHTTP lets a request through only if it is addressed to loopback, comes
// from no other site and has the token.
func (s *Server) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	header := w.Header()
	header.Set("Content-Security-Policy", contentPolicy)
	header.Set("X-Content-Type-Options", "nosniff")
	header.Set("Cross-Origin-Resource-Policy", "same-origin")
	header.Set("Cache-Control", "no-store")
	// Under no-referrer, browsers would post our own forms with "Origin: null".
	header.Set("Referrer-Policy", "same-origin")

	origin := r.Header.Get("Origin")
	token := cmp.Or(r.URL.Query().Get("token"), strings.TrimPrefix(r.Header.Get("Authorization"), "Bearer "))
	switch {
	// Any port will do, for a tunnel's sake: a rebound DNS name shows in the host.
	case !isLoopback((&url.URL{Host: r.Host}).Hostname()):
		http.Error(w, "This page answers only to localhost and loopback addresses.", http.StatusForbidden)
	case origin != "" && origin != "http://"+r.Host:
		http.Error(w, "This page takes no requests from other sites.", http.StatusForbidden)
	case subtle.ConstantTimeCompare([]byte(token), []byte(s.token)) != 1:
		header.Set("WWW-Authenticate", "Bearer")
		http.Error(w, "The token is missing or out of date. Open the URL that 'reasonix-mount web' printed.", http.StatusUnauthorized)
	default:
		http.MaxBytesHandler(s.routes, maxBody).ServeHTTP(w, r)
	}
}

func isLoopback(host string) bool {
	address, err := netip.ParseAddr(host)
	return host == localhost || err == nil && address.IsLoopback()
}

// versionOf returns the version that a request names, in a file inside the mount.
func versionOf(r *http.Request) (api.Version, error) {
	name := r.PathValue("path")
	if !filepath.IsLocal(name) || name != path.Clean(name) || name == "." || strings.ContainsRune(name, 0) {
		return api.Version{}, api.Errorf(api.ErrInvalid, "%q is not the path of a file inside the directory", name)
	}
	revision, err := numberOf(r, "rev")
	return api.Version{Path: name, Revision: uint64(revision)}, err
}
