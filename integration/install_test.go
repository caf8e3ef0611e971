package integration

import (
	"debug/elf"
	"fmt"
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"reasonix-mount/integration/harness"
	"reasonix-mount/integration/transcript"
)

// The tests of this file are not parallel: a new mount namespace holds on to
// every mount that exists when it is made, which would delay other tests' unmounts.

// ownMachine prepares a private mount namespace, in which a script may change
// /dev, /usr and /var. "user COMMAND" runs a command as an ordinary user.
const ownMachine = `
findmnt -rno TARGET,SOURCE,FSTYPE | awk '$3 == "fuse.reasonix-mount" || $2 ~ "^/dev/loop" && $1 ~ "^/tmp/" {print $1}' |
	while read -r other; do umount -cl "$other" 2>/dev/null || true; done
mount -t tmpfs -o dev,mode=755 scratch "$work"
mknod -m 666 "$work/fuse" c 10 229
mount --bind "$work/fuse" /dev/fuse
for dir in usr var; do
	mkdir "$work/$dir" "$work/$dir.work"
	mount -t overlay -o "lowerdir=/$dir,upperdir=$work/$dir,workdir=$work/$dir.work" overlay "/$dir"
done
install -d -o nobody "$work/home"
cd "$work/home"
user() { timeout -k5 60 setpriv --reuid=nobody --regid=nogroup --clear-groups env -i HOME="$PWD" PATH=/usr/bin:/bin "$@"; }
trap 'umount -cfl "$work/home/.reasonix" 2>/dev/null || true' EXIT
`

// onOwnMachine runs a script with args as $1, $2 and so on.
func onOwnMachine(t *testing.T, script string, args ...string) harness.Result {
	t.Helper()
	work := harness.DirAt(t, sharedTempDir(t))
	work.Env = []string{"work=" + work.Root}
	bash := []string{"--mount", "--propagation=private", "bash", "-euo", "pipefail", "-c", ownMachine + script, "bash"}
	return work.Exec(work.Command("unshare", append(bash, args...)...))
}

// sharedTempDir returns a directory that the ordinary user can read.
func sharedTempDir(t *testing.T) string {
	t.Helper()
	dir, err := os.MkdirTemp("", "install")
	require.NoError(t, err)
	t.Cleanup(func() { os.RemoveAll(dir) })
	require.NoError(t, os.Chmod(dir, 0o755))
	return dir
}

// requireUsable installs by a script that sets $program, and then mounts,
// saves, crashes, mounts again and unmounts as an ordinary user.
func requireUsable(t *testing.T, version, install string, args ...string) {
	t.Helper()
	result := onOwnMachine(t, install+`
user "$program" --version
user "$program" >&2
findmnt -no FSTYPE .reasonix
user sh -c 'echo "$0" > .reasonix/s.jsonl' '`+strings.TrimSpace(transcript.User("hello"))+`'
kill -9 "$(user "$program" status --json | jq .pid)"
user "$program" >&2
user "$program" unmount >&2
cat .reasonix/s.jsonl
user "$program" check >&2
`, args...)
	require.Zero(t, result.Code, result.Stderr)
	require.Equal(t, "reasonix-mount "+version+"\nfuse.reasonix-mount\n"+transcript.User("hello"), result.Stdout)
}

func TestInstallsInThreeWays(t *testing.T) {
	const version = "1.2.3"
	work := harness.DirAt(t, sharedTempDir(t))
	work.Shell(`
mkdir origin
git -C "$1" ls-files -z --cached --others --exclude-standard | tar -C "$1" --null --ignore-failed-read -T - -c | tar -C origin -x
git -C origin init -q
git -C origin add -A
git -C origin -c user.name=test -c user.email=test@example.com commit -qm release
git -C origin tag "v$2"
git clone -q "file://$PWD/origin" clone
clone/scripts/package "$PWD/dist"
cd clone
CGO_ENABLED=0 GOBIN="$OLDPWD/gobin" go install -buildvcs=true -trimpath ./cmd/reasonix-mount
`, harness.Root(t), version)
	name := func(arch string) string { return fmt.Sprintf("reasonix-mount_%s_linux_%s", version, arch) }
	native := work.Path(filepath.Join("dist", name(runtime.GOARCH)))

	t.Run("go install", func(t *testing.T) {
		requireUsable(t, "v"+version, `program=$1`, work.Path("gobin/reasonix-mount"))
	})
	t.Run("tarball", func(t *testing.T) {
		requireUsable(t, "v"+version, `user tar -xzf "$1" --strip-components=1; program=./reasonix-mount`, native+".tar.gz")
	})
	t.Run("deb", func(t *testing.T) {
		requireUsable(t, "v"+version, `
dpkg --no-triggers --path-include='/usr/share/*' -i "$1" >&2
test "$(dpkg-query -Wf '${Version} ${Depends}' reasonix-mount)" = '`+version+` fuse3'
zgrep -q -e '--revise' /usr/share/man/man1/reasonix-mount-recover.1.gz
ls /usr/share/{man/man1/reasonix-mount.1.gz,zsh/vendor-completions/_reasonix-mount,fish/vendor_completions.d/reasonix-mount.fish} >&2
bash -c '. /usr/share/bash-completion/completions/reasonix-mount; complete -p reasonix-mount' >&2
program=reasonix-mount`, native+".deb")
	})
	t.Run("static for both architectures", func(t *testing.T) {
		for arch, machine := range map[string]elf.Machine{"amd64": elf.EM_X86_64, "arm64": elf.EM_AARCH64} {
			work.Shell(`tar -xzf "dist/$1.tar.gz"; test "$(dpkg-deb -f "dist/$1.deb" Architecture)" = "$2"`, name(arch), arch)
			program, err := elf.Open(work.Path(name(arch) + "/reasonix-mount"))
			require.NoError(t, err)
			require.Equal(t, machine, program.Machine)
			require.Nil(t, program.Section(".interp"))
			require.NoError(t, program.Close())
		}
	})
}

func TestWhatTheMachineLacksGetsOneLine(t *testing.T) {
	for script, want := range map[string]string{
		`mount -t tmpfs -o dev none /dev; mknod -m 666 /dev/null c 1 3; user "$1"`: "/dev/fuse is missing; run 'sudo modprobe fuse'",
		`chmod 600 "$work/fuse"; user "$1"`:                                        "/dev/fuse is closed to this user",
		`user env PATH=/nowhere "$1"`:                                              "fusermount3 is missing; install the fuse3 package",
		`mount --bind /dev/null /etc/fuse.conf; user "$1" --allow-other`:           "user_allow_other",
	} {
		result := onOwnMachine(t, script, harness.Binary(t))
		require.Equal(t, 1, result.Code, result.Stderr)
		require.Contains(t, result.Stderr, want)
		require.Equal(t, 1, strings.Count(result.Stderr, "\n"), result.Stderr)
	}
}

func TestRootMountsWithNoHelper(t *testing.T) {
	result := onOwnMachine(t, `rm -f /usr/bin/fusermount*; export HOME=$PWD XDG_DATA_HOME=; "$1" .reasonix; "$1" unmount .reasonix`, harness.Binary(t))
	require.Zero(t, result.Code, result.Stderr)
	require.Contains(t, result.Stdout, "Unmounted")
}
