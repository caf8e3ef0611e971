package agents

import (
	"crypto/rand"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"sync"

	"github.com/tidwall/gjson"
)

// Provider is a model behind the OpenAI streaming API. It answers "re: " and the
// prompt in lower case. Words in the prompt's last line change that:
//
//	TOOL              call the tool that writes a file, then answer
//	CALL name {json}  call that tool, then answer
//	PAD=n             make the answer n bytes longer
//	HOLD              stop in mid-answer until [Provider.Release]
type Provider struct {
	writeTool string
	held      chan struct{} // receives when an answer has stopped
	released  chan struct{}

	mu       sync.Mutex
	requests []Request
}

// Request is the history that an agent sent, less what the agent adds by itself:
// "role: the end of the last line" for each message, or "call: tool".
type Request []string

var (
	callWord = regexp.MustCompile(`CALL (\S+) (\{.*\})`)
	padWord  = regexp.MustCompile(`PAD=(\d+)`)
)

func newProvider(writeTool string) *Provider {
	return &Provider{writeTool: writeTool, held: make(chan struct{}, 64), released: make(chan struct{})}
}

// Requests returns all that the model has been sent.
func (p *Provider) Requests() []Request {
	p.mu.Lock()
	defer p.mu.Unlock()
	return slices.Clone(p.requests)
}

// Last returns the latest request, or nil.
func (p *Provider) Last() Request {
	if all := p.Requests(); len(all) > 0 {
		return all[len(all)-1]
	}
	return nil
}

// Holding reports whether an answer has stopped at HOLD.
func (p *Provider) Holding() bool { return len(p.held) > 0 }

// Release lets held answers end, now and from now on.
func (p *Provider) Release() { close(p.released) }

// ServeHTTP answers one request for a chat completion.
func (p *Provider) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	body, err := io.ReadAll(r.Body)
	messages := gjson.GetBytes(body, "messages").Array()
	if err != nil || len(messages) == 0 {
		http.Error(w, "no messages", http.StatusBadRequest)
		return
	}
	prompt := p.record(messages)
	w.Header().Set("Content-Type", "text/event-stream")
	finish := "stop"
	if tool, args := p.toolFor(prompt); tool != "" && messages[len(messages)-1].Get("role").Str == "user" {
		finish = "tool_calls"
		emit(w, `{"choices":[{"index":0,"delta":{"role":"assistant","tool_calls":[{"index":0,"id":"call_%s",`+
			`"type":"function","function":{"name":%s,"arguments":%s}}]}}]}`, rand.Text()[:8], quote(tool), quote(args))
	} else {
		p.answer(w, r, prompt)
	}
	emit(w, `{"choices":[{"index":0,"delta":{},"finish_reason":%q}],"usage":{"prompt_tokens":%d,"completion_tokens":9,"total_tokens":%d}}`,
		finish, len(body)/4, len(body)/4+9)
	emit(w, "[DONE]")
}

// record logs a request and returns its prompt.
func (p *Provider) record(messages []gjson.Result) (prompt string) {
	var request Request
	for _, m := range messages {
		role, text := m.Get("role").Str, lastLine(m.Get("content"))
		if role == "user" {
			prompt = text
		}
		switch {
		case role == "system" || role == "developer" || text == "</session-context>":
		case m.Get("tool_calls.0").Exists():
			request = append(request, "call: "+m.Get("tool_calls.0.function.name").Str)
		default:
			request = append(request, role+": "+text[max(0, len(text)-200):])
		}
	}
	p.mu.Lock()
	defer p.mu.Unlock()
	p.requests = append(p.requests, request)
	return prompt
}

func (p *Provider) toolFor(prompt string) (tool, args string) {
	if named := callWord.FindStringSubmatch(prompt); named != nil {
		return named[1], named[2]
	}
	if strings.Contains(prompt, "TOOL") {
		return p.writeTool, `{"path":"note-` + rand.Text()[:8] + `.txt","content":"哈喽 <&>\n"}`
	}
	return "", ""
}

func (p *Provider) answer(w http.ResponseWriter, r *http.Request, prompt string) {
	say := func(text string) {
		emit(w, `{"choices":[{"index":0,"delta":{"role":"assistant","content":%s}}]}`, quote(text))
	}
	if pad := padWord.FindStringSubmatch(prompt); pad != nil {
		size, _ := strconv.Atoi(pad[1])
		say(strings.Repeat("pad ", size/4) + "\n")
	}
	say("re: ")
	if strings.Contains(prompt, "HOLD") {
		p.held <- struct{}{}
		select {
		case <-p.released:
		case <-r.Context().Done():
		}
		<-p.held
	}
	say(strings.ToLower(prompt))
}

// emit sends one event. It cannot fail unless the agent is gone, as a test may want.
func emit(w http.ResponseWriter, format string, args ...any) {
	fmt.Fprintf(w, "data: "+format+"\n\n", args...)
	_ = http.NewResponseController(w).Flush()
}

func lastLine(content gjson.Result) string {
	if content.IsArray() {
		content = content.Get("@reverse.0.text")
	}
	text := strings.TrimSpace(content.Str)
	return text[strings.LastIndexByte(text, '\n')+1:]
}

func quote(text string) []byte {
	quoted, _ := json.Marshal(text) // a string always encodes
	return quoted
}
