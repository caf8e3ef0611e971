package bench

import (
	"bufio"
	"io"
	"net/http"
	"net/url"
	"strings"
	"syscall"

	"github.com/stretchr/testify/require"
	"github.com/tidwall/gjson"
)

// timeWeb fetches each view of the page once, while an episode is open.
func (w *workspace) timeWeb() {
	episode := gjson.Get(w.Read(".mount/recovery/"+w.List(".mount/recovery")[0]), "id").String()
	server := w.CLI("web", w.Root)
	printed := must(server.StdoutPipe())
	check(server.Start())
	defer func() {
		check(server.Process.Signal(syscall.SIGTERM))
		check(server.Wait())
	}()
	address := must(url.Parse(strings.TrimSpace(must(bufio.NewReader(printed).ReadString('\n')))))

	for _, view := range []struct{ title, path string }{
		{"sessions", "/"},
		{"a session and its timeline", "/session/" + session},
		{"an old version", "/session/" + session + "?rev=1"},
		{"changes since the first version", "/session/" + session + "?view=changes&against=1"},
		{"an episode", "/episode/" + episode + "/" + session},
		{"trash", "/trash"},
	} {
		request := must(http.NewRequest(http.MethodGet, "http://"+address.Host+view.path, nil))
		request.Header.Set("Authorization", "Bearer "+address.Query().Get("token"))
		w.take("Web: "+view.title, func() {
			response, err := http.DefaultClient.Do(request)
			check(err)
			defer response.Body.Close()
			must(io.Copy(io.Discard, response.Body))
			require.Equal(w.b, http.StatusOK, response.StatusCode, view.path)
		})
	}
}
