package main

import (
	"errors"
	"fmt"
	"os"
	"slices"
	"strconv"
	"strings"

	"github.com/spf13/cobra"

	"reasonix-mount/vfs/api"
)

// takes accepts from least to most arguments. It refuses an empty one, which
// is an unset shell variable more often than a wish for the default.
func takes(least, most int) cobra.PositionalArgs {
	return func(cmd *cobra.Command, args []string) error {
		if len(args) < least || len(args) > most {
			return fmt.Errorf("usage: %s", strings.TrimSuffix(cmd.UseLine(), " [flags]"))
		}
		if slices.Contains(args, "") {
			return errors.New("an argument is empty")
		}
		return nil
	}
}

// splitRevision takes FILE[@REV] apart. Revision 0 is the current version. A
// file whose own name ends like a revision is taken as that file.
func splitRevision(arg string) (file string, revision uint64, err error) {
	at := strings.LastIndexByte(arg, '@')
	if _, err := os.Lstat(arg); err == nil || at < 1 {
		return arg, 0, nil
	}
	revision, err = strconv.ParseUint(arg[at+1:], 10, 64)
	if err == nil && revision > 0 {
		return arg[:at], revision, nil
	}
	if _, statErr := os.Lstat(arg[:at]); statErr != nil && err != nil {
		return arg, 0, nil // a deleted file with an @ in its path
	}
	return "", 0, api.Errorf(api.ErrInvalid, "%q is not a revision; they count from 1, and 'reasonix-mount log' lists them", arg[at+1:])
}

func wrongCall(text string) error { return api.Errorf(api.ErrInvalid, "%s", text) }
