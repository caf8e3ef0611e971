package reasonix

import (
	"fmt"
	"io"
	"testing"

	"github.com/stretchr/testify/require"
)

func BenchmarkReadFrames(b *testing.B) {
	for _, messages := range []uint64{1_000, 10_000} {
		var log []byte
		for i := range messages {
			log = append(log, commitOf(b, 1, i+1, "", fmt.Sprintf("%0500d", i))...)
		}
		files := frameFiles(log)
		b.Run(fmt.Sprint(messages), func(b *testing.B) {
			for b.Loop() {
				s, err := Read(files, four)
				require.NoError(b, err)
				_, err = s.WriteTo(io.Discard)
				require.NoError(b, err)
			}
		})
	}
}
