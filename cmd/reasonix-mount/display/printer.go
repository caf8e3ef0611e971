package display

import (
	"fmt"
	"io"
	"os"
	"slices"
	"strings"

	"github.com/mattn/go-runewidth"
	"golang.org/x/term"
)

// Style is a terminal's code for a colour or weight.
type Style int

// The styles in use.
const (
	Plain  Style = 0
	Bold   Style = 1
	Faint  Style = 2
	Red    Style = 31
	Green  Style = 32
	Yellow Style = 33
)

// Styled is text that is already harmless, and may hold colours.
type Styled string

// Printer writes for a person. After a failed write it writes no more, and Err says why.
type Printer struct {
	out    io.Writer
	colour bool
	err    error
	// Terminal says whether a person is looking, and Width how many columns they have.
	Terminal bool
	Width    int
}

// NewPrinter prints to out, in colour if that is a terminal and NO_COLOR is not set.
func NewPrinter(out io.Writer) *Printer {
	p := &Printer{out: out, Width: 100}
	if file, ok := out.(*os.File); ok && term.IsTerminal(int(file.Fd())) {
		p.Terminal = true
		p.colour = os.Getenv("NO_COLOR") == "" && os.Getenv("TERM") != "dumb"
		if width, _, _ := term.GetSize(int(file.Fd())); width >= 40 {
			p.Width = width
		}
	}
	return p
}

// Write implements io.Writer, for bytes that must arrive unchanged.
func (p *Printer) Write(data []byte) (n int, err error) {
	if p.err == nil {
		n, p.err = p.out.Write(data)
	}
	return n, p.err
}

// Err returns the first failure to write.
func (p *Printer) Err() error { return p.err }

// Paint returns text, made harmless, in a style.
func (p *Printer) Paint(style Style, text string) Styled {
	if !p.colour || style == Plain {
		return Styled(Text(text))
	}
	return Styled(fmt.Sprintf("\x1b[%dm%s\x1b[0m", style, Text(text)))
}

// Linef prints a line. Arguments of type string pass through [Line].
func (p *Printer) Linef(format string, args ...any) {
	args = slices.Clone(args)
	for i, arg := range args {
		if text, ok := arg.(string); ok {
			args[i] = Line(text)
		}
	}
	_, _ = fmt.Fprintln(p, fmt.Sprintf(format, args...))
}

// Table prints rows in columns, measured as a terminal draws them: a Chinese
// character takes two. The header may be nil.
func (p *Printer) Table(header []string, rows [][]string) {
	if header != nil {
		rows = slices.Concat([][]string{header}, rows)
	}
	var widths []int
	for _, row := range rows {
		for column, cell := range row {
			if column == len(widths) {
				widths = append(widths, 0)
			}
			widths[column] = max(widths[column], runewidth.StringWidth(Line(cell)))
		}
	}
	for i, row := range rows {
		var line strings.Builder
		for column, cell := range row {
			line.WriteString(runewidth.FillRight(Line(cell), widths[column]+2))
		}
		text := strings.TrimRight(line.String(), " ")
		if i == 0 && header != nil {
			p.Linef("%s", p.Paint(Bold, text))
		} else {
			p.Linef("%s", text)
		}
	}
}
