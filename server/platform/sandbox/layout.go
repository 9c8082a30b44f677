package sandbox

import (
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
)

const (
	passwd = "clark:x:1000:1000:Clark:" + WorkspaceDir + ":/bin/sh\nnobody:x:65534:65534:nobody:/:/bin/false\n"
	group  = "clark:x:1000:\nnogroup:x:65534:\n"
	hosts  = "127.0.0.1 localhost sandbox\n::1 localhost\n"
)

// madeFiles stand in for the host's, which name its people and its network.
var madeFiles = []struct{ path, content string }{{"/etc/passwd", passwd}, {"/etc/group", group}, {"/etc/hosts", hosts}}

// systemPaths are the globs that a sandbox may read. Of /etc they are only what
// programs need to start: no gitconfig, npmrc or pip.conf, which can hold credentials.
var systemPaths = []string{
	"/usr", "/bin", "/sbin", "/lib", "/lib32", "/lib64",
	"/etc/alternatives", "/etc/ld.so.cache", "/etc/ld-musl-*", "/etc/os-release", "/etc/debian_version",
	"/etc/ssl/certs", "/etc/ssl/cert.pem", "/etc/ssl/openssl.cnf", "/etc/ca-certificates/extracted",
	"/etc/pki/tls/certs", "/etc/pki/tls/cert.pem", "/etc/pki/ca-trust", "/etc/crypto-policies",
	"/etc/protocols", "/etc/services", "/etc/mime.types", "/etc/fonts", "/etc/terminfo", "/etc/inputrc",
	"/etc/vim", "/etc/vimrc", "/etc/java-*", "/etc/python3*",
}

var baseEnv = []string{
	"HOME=" + WorkspaceDir, "USER=clark", "LOGNAME=clark", "LANG=C.UTF-8",
	"PATH=/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin:/usr/local/go/bin:" +
		WorkspaceDir + "/.local/bin:" + WorkspaceDir + "/go/bin",
}

var proxyEnv = []string{
	"HTTP_PROXY=http://" + ProxyAddress, "http_proxy=http://" + ProxyAddress,
	"HTTPS_PROXY=http://" + ProxyAddress, "https_proxy=http://" + ProxyAddress,
	"NO_PROXY=localhost,127.0.0.1,::1", "no_proxy=localhost,127.0.0.1,::1",
}

// Shell returns the path of bash as a sandbox sees it, or else that of sh.
func Shell() string {
	for _, path := range []string{"/bin/bash", "/usr/bin/bash", "/usr/local/bin/bash"} {
		if _, err := os.Stat(path); err == nil {
			return path
		}
	}
	return "/bin/sh"
}

func isolation() []string {
	return []string{
		"--unshare-all", "--unshare-user", "--disable-userns", "--cap-drop", "ALL", "--die-with-parent",
		"--uid", "1000", "--gid", "1000", "--hostname", "sandbox",
	}
}

// layout returns the arguments of bubblewrap that all workspaces' sandboxes share.
func layout(limits Limits, hide []string) []string {
	args := isolation()
	var visible []string
	for _, pattern := range systemPaths {
		paths, _ := filepath.Glob(pattern) // The patterns are well formed.
		for _, path := range paths {
			if target, err := os.Readlink(path); err == nil && filepath.Dir(path) == "/" {
				args = append(args, "--symlink", target, path)
			} else {
				args, visible = append(args, "--ro-bind-try", path, path), append(visible, path)
			}
		}
	}
	for _, dir := range covers(hide, visible) {
		args = append(args, "--tmpfs", dir, "--remount-ro", dir)
	}
	size := strconv.FormatInt(limits.Temp, 10)
	return append(args,
		"--proc", "/proc", "--dev", "/dev",
		"--size", size, "--tmpfs", "/dev/shm", "--remount-ro", "/dev",
		"--size", size, "--tmpfs", "/tmp", "--symlink", "../tmp", "/var/tmp",
	)
}

// covers returns the folders to mount over so that nothing of hide is visible.
func covers(hide, visible []string) []string {
	var dirs []string
	for _, dir := range hide {
		dir, err := filepath.Abs(dir)
		if err == nil {
			dir, err = filepath.EvalSymlinks(dir)
		}
		if err != nil || !within(dir, visible) {
			continue
		}
		// Bubblewrap may be unable to reach below a private folder.
		for parent := filepath.Dir(dir); within(parent, visible); parent = filepath.Dir(parent) {
			if info, err := os.Stat(parent); err == nil && info.Mode()&0o001 == 0 {
				dir = parent
			}
		}
		dirs = append(dirs, dir)
	}
	slices.Sort(dirs)
	var outermost []string
	for _, dir := range slices.Compact(dirs) {
		if !within(dir, outermost) {
			outermost = append(outermost, dir)
		}
	}
	return outermost
}

func within(path string, dirs []string) bool {
	return slices.ContainsFunc(dirs, func(dir string) bool { return strings.HasPrefix(path, dir+"/") })
}
