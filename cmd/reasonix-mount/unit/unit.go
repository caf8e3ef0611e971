// Package unit installs and removes the systemd user unit that mounts a directory at login.
package unit

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"strings"

	"reasonix-mount/vfs/daemon"
)

// Unit is the unit of one directory.
type Unit struct {
	Name string `json:"unit"`
	File string `json:"file"`
}

// For returns the unit of place, whether or not it is installed.
func For(place daemon.Place) (Unit, error) {
	config, err := os.UserConfigDir()
	name := "reasonix-mount-" + place.Name() + ".service"
	return Unit{Name: name, File: filepath.Join(config, "systemd", "user", name)}, err
}

// The unit has no sandboxing options: they would give the daemon a mount
// namespace of its own, or stop fusermount3 from being setuid. On SIGTERM the
// daemon unmounts by itself, and KillMode spares the fusermount3 that it runs.
const template = `[Unit]
Description=reasonix-mount on %s
Documentation=man:reasonix-mount(1)
StartLimitIntervalSec=0

[Service]
Type=notify
ExecStart=%s
Restart=on-failure
RestartSec=2
RestartPreventExitStatus=2
KillMode=mixed
TimeoutStartSec=infinity
TimeoutStopSec=10min

[Install]
WantedBy=default.target
`

// Text returns a unit that runs command to serve dir.
func Text(dir string, command []string) string {
	words := []string{quote(command[0])}
	for _, arg := range command[1:] {
		words = append(words, quote(strings.ReplaceAll(arg, "$", "$$"))) // only arguments expand variables
	}
	return fmt.Sprintf(template, quote(dir), strings.Join(words, " "))
}

// quote makes one word of s, in which systemd finds no specifier and no end of line.
func quote(s string) string {
	var word strings.Builder
	for _, b := range []byte(s) {
		switch {
		case b == '%':
			word.WriteString("%%")
		case b < ' ' || b > '~' || b == '"' || b == '\\':
			fmt.Fprintf(&word, `\x%02x`, b)
		default:
			word.WriteByte(b)
		}
	}
	return `"` + word.String() + `"`
}

// Install writes the unit and enables it.
func (u Unit) Install(text string) error {
	if err := systemctl("daemon-reload"); err != nil {
		return fmt.Errorf("%w; without a systemd user session, run the mount command from your shell's profile instead", err)
	}
	if err := os.MkdirAll(filepath.Dir(u.File), 0o755); err != nil {
		return err
	}
	if err := os.WriteFile(u.File, []byte(text), 0o644); err != nil {
		return err
	}
	return systemctl("enable", u.Name) // reloads too
}

// Start returns when the directory is mounted.
func (u Unit) Start() error {
	if err := systemctl("start", u.Name); err != nil {
		return fmt.Errorf("%w; the reason is in: journalctl --user -u %s", err, u.Name)
	}
	return nil
}

// Remove stops the unit, which unmounts, and deletes it.
func (u Unit) Remove() error {
	if _, err := os.Stat(u.File); errors.Is(err, fs.ErrNotExist) {
		return fmt.Errorf("no service is installed for that directory: there is no %s", u.File)
	}
	if err := systemctl("disable", "--now", u.Name); err != nil {
		return err
	}
	if err := os.Remove(u.File); err != nil {
		return err
	}
	return systemctl("daemon-reload")
}

func systemctl(args ...string) error {
	output, err := exec.Command("systemctl", append([]string{"--user"}, args...)...).CombinedOutput()
	if err != nil {
		return fmt.Errorf("systemctl --user %s: %s", args[0], cmp.Or(strings.TrimSpace(string(output)), err.Error()))
	}
	return nil
}
