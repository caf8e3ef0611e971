package main

import (
	"cmp"
	"fmt"
	"strings"

	"reasonix-mount/cmd/reasonix-mount/display"
	"reasonix-mount/vfs/api"
)

// marks returns the sign and the style of a change. A message that is merely shown has no Op.
func marks(op api.Op) (sign string, style display.Style) {
	switch op {
	case api.Added:
		return "+ ", display.Green
	case api.Removed:
		return "- ", display.Red
	default:
		return "", display.Plain
	}
}

// printMessage prints all of a message, indented so that its text cannot pass for a heading.
func (a *app) printMessage(c api.Change) {
	sign, style := marks(c.Op)
	heading := fmt.Sprintf("%s#%d %s", sign, c.Index+1, display.Line(cmp.Or(c.Role, "line")))
	a.out.Linef("%s", a.out.Paint(cmp.Or(style, display.Bold), heading))
	for line := range strings.Lines(display.Text(c.Text)) {
		a.out.Linef("%s", a.out.Paint(style, sign+"  "+strings.TrimSuffix(line, "\n")))
	}
	if c.Truncated {
		a.out.Linef("%s", a.out.Paint(display.Faint, fmt.Sprintf("%s  … cut here; the message has %s", sign, display.Size(c.Size))))
	}
}

// printExcerpts prints the start of the first few of total changes, a line each.
func (a *app) printExcerpts(changes []api.Change, total int) {
	const indent, most = "      ", 6
	changes = changes[:min(len(changes), most)]
	for _, c := range changes {
		sign, style := marks(c.Op)
		line := display.Excerpt(sign+cmp.Or(c.Role, "line")+": "+c.Text, a.out.Width-len(indent)-1)
		a.out.Linef("%s%s", indent, a.out.Paint(style, line))
	}
	if total > len(changes) {
		a.out.Linef("%sand %d more", indent, total-len(changes))
	}
}
