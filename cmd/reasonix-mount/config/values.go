package config

import (
	"errors"
	"fmt"
	"strconv"
	"strings"
	"time"

	"github.com/bmatcuk/doublestar/v4"

	"reasonix-mount/vfs/api"
)

type duration struct {
	value    *time.Duration
	positive bool
}

func (d duration) Type() string   { return "duration" }
func (d duration) String() string { return api.Duration(*d.value).String() }

func (d duration) Set(text string) error {
	if err := (*api.Duration)(d.value).UnmarshalText([]byte(text)); err != nil {
		return err
	}
	if d.positive && *d.value == 0 {
		return errors.New("it must be longer than zero")
	}
	return nil
}

type count int

func (c *count) Type() string   { return "number" }
func (c *count) String() string { return strconv.Itoa(int(*c)) }

func (c *count) Set(text string) error {
	n, err := strconv.Atoi(text)
	if err != nil || n < 1 {
		return fmt.Errorf("%q is not a whole number of 1 or more", text)
	}
	*c = count(n)
	return nil
}

type globs []string

func (g *globs) Type() string   { return "list of globs" }
func (g *globs) String() string { return strings.Join(*g, " ") }

// GetSlice gives the values one by one, as pflag's own repeatable flags do.
func (g *globs) GetSlice() []string { return *g }

func (g *globs) Set(glob string) error {
	if glob == "" || strings.HasPrefix(glob, "/") || !doublestar.ValidatePattern(glob) {
		return fmt.Errorf("%q is not a glob relative to the mounted directory, like *.log.jsonl or cache/**", glob)
	}
	*g = append(*g, glob)
	return nil
}
