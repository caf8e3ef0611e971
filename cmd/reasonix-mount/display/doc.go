// Package display turns values into text for a person at a terminal.
//
// File names, command names and messages are written by others. They pass
// through [Line] or [Text], which spell out whatever a terminal would act on.
// [Printer] does that to every string it is given; only a [Styled] goes
// through as it is.
package display
