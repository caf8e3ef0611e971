// Package config reads the settings from the config file and from flags. A flag
// wins over the file, and the file over the default.
package config

import (
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/pelletier/go-toml/v2"
	"github.com/spf13/pflag"

	"reasonix-mount/vfs/api"
)

// Flags holds the flags that make up the settings.
type Flags struct {
	set      *pflag.FlagSet
	file     string
	settings api.Settings
}

// keys maps each key of the config file to its flag, which parses and checks the value.
var keys = map[string]string{
	"checkpoints.throttle_window": "throttle-window",
	"checkpoints.max_copies":      "max-copies",
	"checkpoints.retention":       "retention",
	"checkpoints.stall_timeout":   "stall-timeout",
	"files.plain":                 "plain",
}

// AddFlags adds --config and a flag for each setting to set.
func AddFlags(set *pflag.FlagSet) *Flags {
	f := &Flags{set: set, settings: api.DefaultSettings()}
	s := &f.settings
	set.StringVar(&f.file, "config", "", "read settings from `FILE` (default $XDG_CONFIG_HOME/reasonix-mount/config.toml)")
	set.Var(duration{value: &s.ThrottleWindow}, "throttle-window", "list one recovery copy per session in this `TIME`")
	set.Var((*count)(&s.MaxCopies), "max-copies", "list at most `N` recovery copies per session")
	set.Var(duration{value: &s.Retention}, "retention", "keep old versions, trash and folded copies for this `TIME`")
	set.Var(duration{value: &s.StallTimeout, positive: true}, "stall-timeout", "report a hang after this `TIME`")
	set.Var((*globs)(&s.Plain), "plain", "never merge files that match `GLOB` (repeatable)")
	return f
}

// Load returns the settings. Call it once, after the flags are parsed.
func (f *Flags) Load() (api.Settings, error) {
	path := f.file
	if path == "" {
		dir, err := os.UserConfigDir()
		if err != nil {
			return f.settings, nil // no home, so no file
		}
		path = filepath.Join(dir, "reasonix-mount", "config.toml")
	}
	text, err := os.ReadFile(path)
	if errors.Is(err, fs.ErrNotExist) && f.file == "" {
		return f.settings, nil
	}
	if err != nil {
		return api.Settings{}, api.Errorf(api.ErrInvalid, "cannot read the settings: %v", err)
	}
	if err := f.apply(strings.TrimPrefix(string(text), "\ufeff")); err != nil {
		return api.Settings{}, api.Errorf(api.ErrInvalid, "%s: %v", path, err)
	}
	return f.settings, nil
}

func (f *Flags) apply(text string) error {
	var file map[string]any
	if err := toml.Unmarshal([]byte(text), &file); err != nil {
		if syntax, ok := errors.AsType[*toml.DecodeError](err); ok {
			line, _ := syntax.Position()
			return fmt.Errorf("line %d, %q: %w", line, strings.TrimSpace(strings.Split(text, "\n")[line-1]), err)
		}
		return err
	}
	// Values that a flag overrides are checked all the same, on flags of their own.
	overridden := AddFlags(pflag.NewFlagSet("", pflag.ContinueOnError))
	for key, value := range flatten(file) {
		name, known := keys[key]
		if !known {
			return fmt.Errorf("unknown key %s; the keys are %s", key, strings.Join(slices.Sorted(maps.Keys(keys)), ", "))
		}
		flag := f.set.Lookup(name)
		if flag.Changed {
			flag = overridden.set.Lookup(name)
		}
		if err := assign(flag.Value, value); err != nil {
			return fmt.Errorf("%s: %w", key, err)
		}
	}
	return nil
}

// flatten names each value by its section and key.
func flatten(file map[string]any) map[string]any {
	flat := map[string]any{}
	for section, content := range file {
		table, isTable := content.(map[string]any)
		if !isTable {
			flat[section] = content
		}
		for key, value := range table {
			flat[section+"."+key] = value
		}
	}
	return flat
}

func assign(flag pflag.Value, value any) error {
	items, isList := value.([]any)
	if _, takesList := flag.(*globs); isList != takesList {
		return fmt.Errorf("want a %s, not %v", flag.Type(), value)
	}
	if !isList {
		items = []any{value}
	}
	for _, item := range items {
		if err := flag.Set(fmt.Sprint(item)); err != nil {
			return err
		}
	}
	return nil
}
