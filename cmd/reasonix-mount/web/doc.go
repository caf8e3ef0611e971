// Package web serves the page of `reasonix-mount web`. It has no logic of its
// own: each view asks an [api.Service] for one page of a list and renders it
// with html/template, and each button is one call.
//
// Every view is a URL and every action a form, so the page works without its
// script. The script asks /changes once a second, fetches the view again when
// the answer differs, and patches the document in place. Elements are matched
// by id, which is why focus, scroll and a half-typed note survive.
//
// The token travels in each URL and never in a cookie: a browser sends the
// cookies of 127.0.0.1 to every port, and so to other users' servers.
//
// A file's name may hold any bytes, and a form field only UTF-8. Names therefore
// travel in the path of a URL, percent-encoded, and never in a field.
package web
