package api

import (
	"fmt"
	"time"

	"github.com/xhit/go-str2duration/v2"
)

// Duration is a length of time as people write it, days included: "90s", "1h30m", "30d".
type Duration time.Duration

func (d Duration) String() string {
	const day = 24 * time.Hour
	if length := time.Duration(d); length > 0 && length%day == 0 {
		return fmt.Sprintf("%dd", length/day) // "30d", where the library has "4w2d"
	}
	return str2duration.String(time.Duration(d))
}

// MarshalText implements encoding.TextMarshaler.
func (d Duration) MarshalText() ([]byte, error) { return []byte(d.String()), nil }

// UnmarshalText implements encoding.TextUnmarshaler.
func (d *Duration) UnmarshalText(text []byte) error {
	length, err := str2duration.ParseDuration(string(text))
	if err != nil || length < 0 {
		return fmt.Errorf("%q is not a length of time; write it like 90s, 10m, 1h or 30d", text)
	}
	*d = Duration(length)
	return nil
}
