package api

import (
	"encoding/json"
	"time"
)

// Settings are what a user can tune.
type Settings struct {
	// ThrottleWindow is the time within which a source gets one listed recovery copy.
	ThrottleWindow time.Duration
	// MaxCopies caps the listed recovery copies of a source.
	MaxCopies int
	// Retention is how long folded copies, trash and old versions are kept.
	Retention time.Duration
	// StallTimeout is how long unfinished work may stand before it counts as a hang.
	StallTimeout time.Duration
	// Plain holds doublestar globs of files that are never merged. One without
	// a slash matches a name at any depth.
	Plain []string
}

// DefaultSettings returns the settings of a user who has set nothing.
func DefaultSettings() Settings {
	return Settings{
		ThrottleWindow: time.Hour,
		MaxCopies:      3,
		Retention:      30 * 24 * time.Hour,
		StallTimeout:   10 * time.Minute,
	}
}

// settingsJSON spells Settings as the config file does.
type settingsJSON struct {
	ThrottleWindow Duration `json:"throttle_window"`
	MaxCopies      int      `json:"max_copies"`
	Retention      Duration `json:"retention"`
	StallTimeout   Duration `json:"stall_timeout"`
	Plain          []string `json:"plain"`
}

// MarshalJSON implements json.Marshaler.
func (s Settings) MarshalJSON() ([]byte, error) {
	return json.Marshal(settingsJSON{
		Duration(s.ThrottleWindow), s.MaxCopies, Duration(s.Retention), Duration(s.StallTimeout),
		append([]string{}, s.Plain...),
	})
}

// UnmarshalJSON implements json.Unmarshaler.
func (s *Settings) UnmarshalJSON(data []byte) error {
	var j settingsJSON
	if err := json.Unmarshal(data, &j); err != nil {
		return err
	}
	*s = Settings{time.Duration(j.ThrottleWindow), j.MaxCopies, time.Duration(j.Retention), time.Duration(j.StallTimeout), j.Plain}
	return nil
}
