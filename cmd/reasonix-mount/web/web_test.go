package web

import (
	"context"
	"net"
	"net/http"
	"net/http/httptest"
	"strconv"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"reasonix-mount/vfs/api"
)

// recorder is a service that notes what it is asked to change. Any other call
// panics, so a request that a guard should have stopped cannot pass unseen.
type recorder struct {
	api.Service
	decisions []api.Decision
	restores  []api.Version
	err       error
}

func (r *recorder) Decide(_ context.Context, d api.Decision) (api.Outcome, error) {
	r.decisions = append(r.decisions, d)
	return api.Outcome{Decision: d, Session: "s.jsonl", Added: 2}, r.err
}

func (r *recorder) Restore(_ context.Context, req api.RestoreRequest) (api.RestoreResult, error) {
	r.restores = append(r.restores, req.Version)
	return api.RestoreResult{Version: req.Version}, r.err
}

func (*recorder) Changes(context.Context, api.None) (uint64, error) { return 7, nil }

const ownHost = "127.0.0.1:8080"

// ask sends a request such as "GET /trash". headers are names and values in turn.
func ask(s *Server, request, body string, headers ...string) *httptest.ResponseRecorder {
	method, target, _ := strings.Cut(strings.ReplaceAll(request, "TOKEN", s.token), " ")
	r := httptest.NewRequest(method, target, strings.NewReader(body))
	r.Header.Set("Host", ownHost)
	r.Header.Set("Content-Type", "application/x-www-form-urlencoded")
	for i := 0; i < len(headers); i += 2 {
		r.Header.Set(headers[i], headers[i+1])
	}
	r.Host = r.Header.Get("Host")
	w := httptest.NewRecorder()
	s.ServeHTTP(w, r)
	return w
}

func TestEveryRequestNeedsTheToken(t *testing.T) {
	s := NewServer(nil)
	for _, request := range []string{
		"GET /", "GET /session/s.jsonl", "GET /episode/1/s.jsonl", "GET /trash", "GET /download/s.jsonl", "GET /changes",
		"GET /static/live.js", "GET /nothing", "POST /session/recover", "POST /clean", "POST /restore/s.jsonl", "OPTIONS /",
	} {
		for _, query := range []string{"", "?token=", "?token=" + NewServer(nil).token, "?token=" + s.token[1:], "?token=TOKENx"} {
			w := ask(s, request+query, "")
			require.Equal(t, http.StatusUnauthorized, w.Code, request+query)
			require.NotContains(t, w.Body.String(), s.token)
		}
	}
}

func TestTokenComesInTheURLOrAHeaderAndLeavesInNoCookie(t *testing.T) {
	s := NewServer(&recorder{})
	for _, w := range []*httptest.ResponseRecorder{
		ask(s, "GET /changes?token=TOKEN", ""),
		ask(s, "GET /changes", "", "Authorization", "Bearer "+s.token),
	} {
		require.Equal(t, "7", w.Body.String())
		require.Empty(t, w.Header().Values("Set-Cookie"))
		require.Contains(t, w.Header().Get("Content-Security-Policy"), "default-src 'none'")
		require.NotContains(t, w.Header().Get("Content-Security-Policy"), "unsafe")
	}
}

func TestHostAndOriginAreChecked(t *testing.T) {
	s := NewServer(&recorder{})
	for _, c := range []struct {
		host, origin string
		want         int
	}{
		{ownHost, "", http.StatusOK},
		{ownHost, "http://" + ownHost, http.StatusOK},
		{"localhost:9000", "http://localhost:9000", http.StatusOK},
		{"[::1]:8080", "", http.StatusOK},
		{"", "", http.StatusForbidden},
		{"site.test:8080", "http://site.test:8080", http.StatusForbidden},
		{"127.0.0.1.site.test", "", http.StatusForbidden},
		{"localhost.site.test:8080", "", http.StatusForbidden},
		{ownHost, "http://site.test", http.StatusForbidden},
		{ownHost, "http://127.0.0.1:8081", http.StatusForbidden},
		{ownHost, "null", http.StatusForbidden},
	} {
		for _, request := range []string{"GET /changes?token=TOKEN", "POST /session/recover?token=TOKEN"} {
			require.Equal(t, c.want, ask(s, request, "", "Host", c.host, "Origin", c.origin).Code, "%s %+v", request, c)
		}
	}
}

func TestPathsCannotLeaveTheMount(t *testing.T) {
	s := NewServer(nil)
	for _, route := range []string{"GET /session/", "GET /download/", "GET /episode/1/", "POST /restore/"} {
		for _, path := range []string{"", "%2e", "%2e%2e", "%2e%2e/x", "..%2fx", "a/%2e%2e/%2e%2e/x", "%2fx", "a%2f%2fb", "a%00b"} {
			require.Equal(t, http.StatusBadRequest, ask(s, route+path+"?token=TOKEN", "").Code, route+path)
		}
	}
	require.NotEqual(t, http.StatusOK, ask(s, "GET /static/..%2ftemplates%2fframe.html?token=TOKEN", "").Code)
}

func TestLinksCarryAnyName(t *testing.T) {
	svc := &recorder{}
	s := NewServer(svc)
	for i, name := range []string{"会话/一.jsonl", "a b?c#d%41&e+.jsonl", "\xff\xfe\n\x1b.jsonl", `"><i>\..jsonl`} {
		w := ask(s, "POST "+s.link("restore/"+name).With("rev", 3).String(), "")
		require.Equal(t, api.Version{Path: name, Revision: 3}, svc.restores[i])
		require.NotContains(t, w.Body.String(), "<i>")
	}
}

func TestGetChangesNothing(t *testing.T) {
	s := NewServer(nil)
	for _, request := range []string{"GET /clean?token=TOKEN", "GET /restore/s.jsonl?token=TOKEN"} {
		require.Equal(t, http.StatusMethodNotAllowed, ask(s, request, "").Code)
	}
}

func TestDecisionComesAsAFormOrAsJSON(t *testing.T) {
	const request = "POST /session/recover?token=TOKEN"
	svc := &recorder{}
	s := NewServer(svc)
	require.Contains(t, ask(s, request, "episode=e&action=revise&note=one%0D%0Atwo").Body.String(), "gained 2 messages")
	ask(s, request, "episode=e&action=discard&note=half+typed")
	require.Contains(t, ask(s, request, `{"episode":"e","action":"continue"}`, "Content-Type", jsonType).Body.String(), `"added":2`)
	require.Equal(t, http.StatusBadRequest, ask(s, request, "{", "Content-Type", jsonType).Code)
	require.Equal(t, http.StatusBadRequest, ask(s, request, "episode=e&action=revise&note="+strings.Repeat("x", maxBody)).Code)
	require.Equal(t, []api.Decision{
		{Episode: "e", Action: api.Revise, Note: "one\ntwo"},
		{Episode: "e", Action: api.Discard},
		{Episode: "e", Action: api.Continue},
	}, svc.decisions)
}

func TestFailureSaysWhyAsText(t *testing.T) {
	for kind, status := range map[error]int{
		api.ErrBusy: http.StatusConflict, api.ErrNotFound: http.StatusNotFound, api.ErrInvalid: http.StatusBadRequest,
	} {
		s := NewServer(&recorder{err: api.Errorf(kind, "<b>node</b> holds it")})
		w := ask(s, "POST /session/recover?token=TOKEN", "")
		require.Equal(t, status, w.Code)
		require.Contains(t, w.Body.String(), "&lt;b&gt;node&lt;/b&gt; holds it")
	}
}

func TestListensOnLoopbackOnly(t *testing.T) {
	for _, address := range []string{":0", "0.0.0.0:0", "[::]:0", "site.test:0", "127.0.0.1", "127.0.0.1:http", "127.0.0.1:70000", ""} {
		_, err := Listen(address)
		require.ErrorIs(t, err, api.ErrInvalid, address)
	}
	listener, err := Listen("localhost:0")
	require.NoError(t, err)
	defer listener.Close()
	require.True(t, listener.Addr().(*net.TCPAddr).IP.IsLoopback())
	_, err = Listen(listener.Addr().String())
	require.ErrorContains(t, err, "choose another port")
}

func TestPagesCoverAListOnceAndSurviveItsShrinking(t *testing.T) {
	s := NewServer(nil)
	for _, total := range []int{0, 1, 9, 10, 11, 30} {
		all := make([]int, total)
		for i := range all {
			all[i] = i
		}
		load := func(target string) paged[int] {
			list, err := loadPage(s, httptest.NewRequest(http.MethodGet, target, nil), "from", 10, func(page api.Page) (api.List[int], error) {
				return api.Paginate(all, page), nil
			})
			require.NoError(t, err)
			return list
		}
		page := load("/")
		seen := append([]int{}, page.Items...)
		for steps := page.Pager.Steps(); steps != nil && !steps[2].Disabled; steps = page.Pager.Steps() {
			page = load(steps[2].To.String())
			seen = append(seen, page.Items...)
		}
		require.Equal(t, all, seen)
		require.Equal(t, page.Items, load("/?from="+strconv.Itoa(total+1)).Items)
	}
}

func TestFoldLosesNothing(t *testing.T) {
	require.Equal(t, folded{Start: "short"}, fold("short\n"))
	for _, text := range []string{strings.Repeat("会话", 900), strings.Repeat("word ", 900), strings.Repeat("\n1", 40)} {
		parts := fold(text)
		require.NotEmpty(t, parts.Rest)
		require.Equal(t, text, parts.Start+parts.Rest)
	}
}

func TestTimelineHasALanePerWriter(t *testing.T) {
	a, b := api.Writer{PID: 1, Command: "node"}, api.Writer{PID: 2, Command: "node"}
	line := drawTimeline(paged[api.Revision]{Items: []api.Revision{{Writer: b}, {Writer: b}, {Writer: a}}})
	require.Len(t, line.Lanes, 2)
	require.Equal(t, a, line.Lanes[0].Writer, "the oldest writer keeps the first lane")
	require.Equal(t, []*lane{&line.Lanes[1], &line.Lanes[0], nil}, []*lane{line.Stops[0].Before, line.Stops[1].Before, line.Stops[2].Before})
}
