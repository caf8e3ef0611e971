# The .deb that scripts/package builds, from the files of the tarball.
name: reasonix-mount
arch: ${ARCH}
version: ${VERSION}
section: utils
maintainer: The reasonix-mount project
description: |
  filesystem that merges and versions AI agents' session files
  Many processes can save one session file on the mount. Their saves are merged
  by message, every version is kept, and recovery copies stay few.
depends:
  - fuse3
contents:
  - { src: reasonix-mount, dst: /usr/bin/reasonix-mount }
  - { src: man/*, dst: /usr/share/man/man1/ }
  - { src: completions/reasonix-mount.bash, dst: /usr/share/bash-completion/completions/reasonix-mount }
  - { src: completions/reasonix-mount.zsh, dst: /usr/share/zsh/vendor-completions/_reasonix-mount }
  - { src: completions/reasonix-mount.fish, dst: /usr/share/fish/vendor_completions.d/reasonix-mount.fish }
  - { src: "*.md", dst: /usr/share/doc/reasonix-mount/ }
  - { src: docs, dst: /usr/share/doc/reasonix-mount/docs, type: tree }
