package bench

import (
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"

	"golang.org/x/sys/unix"
)

// open is [os.OpenFile] without the calls that register the file with Go's
// poller, which are no part of the work being measured.
func open(path string, flags int) *os.File {
	for {
		fd, err := unix.Open(path, flags|unix.O_CLOEXEC, 0o644)
		if !errors.Is(err, unix.EINTR) {
			check(err)
			return os.NewFile(uintptr(fd), path)
		}
	}
}

// saver saves content durably.
type saver func(path string, content []byte)

func saveByTruncate(path string, content []byte) {
	file := open(path, os.O_WRONLY|os.O_CREATE|os.O_TRUNC)
	must(file.Write(content))
	check(file.Sync())
	check(file.Close())
}

func saveByRename(path string, content []byte) {
	temp := fmt.Sprintf("%s.%d.tmp", path, os.Getpid())
	saveByTruncate(temp, content)
	check(unix.Rename(temp, path))
	dir := open(filepath.Dir(path), os.O_RDONLY)
	check(dir.Sync())
	check(dir.Close())
}

func appendOnce(path, line string) {
	file := open(path, os.O_WRONLY|os.O_APPEND)
	must(file.WriteString(line))
	check(file.Close())
}

// readInPieces reads a file to its end, a buffer at a time, and returns its size.
func readInPieces(path string, buffer []byte) (size int) {
	file := open(path, os.O_RDONLY)
	defer file.Close()
	for {
		n, err := file.Read(buffer)
		if errors.Is(err, io.EOF) {
			return size
		}
		check(err)
		size += n
	}
}
