package web_test

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/chromedp/cdproto/input"
	"github.com/chromedp/chromedp"

	"clark/server"
	"clark/server/runner"
	"clark/server/servertest"
	"clark/server/wire"
)

func TestAMachineIsConfirmedUsedAndRevoked(t *testing.T) {
	t.Parallel()
	node, p, root := servertest.Start(t), newBrowser(t), filepath.Dir(writeFile(t, t.TempDir(), "notes.txt", "mine"))
	p.addAuthenticator()
	p.open(node.EnrolURL)
	p.press("Create passkey")
	p.press("Sign out")
	p.see("button", "Sign in with a passkey")

	offer := wire.PairingOffer{MachineTerms: wire.MachineTerms{Name: "<i>laptop</i>", Hostname: "lap", OS: "linux", Roots: []string{root}}}
	paired, err := node.Client("").Pair(t.Context(), offer, func(pairing wire.Pairing) {
		p.open(pairing.URL)
		p.press("Sign in with a passkey")
		p.see(".command", "clark connect --url "+node.Origin)
		p.fill("#pairing-code input", "AAAA-AAAA")
		p.enter()
		p.see(".problem", "wrong, used or expired")
		p.fill("#pairing-code input", strings.ToLower(pairing.Code))
		p.enter()
		p.see("#pairing dd", "<i>laptop</i>")
		p.see("#pairing dd", root)
		p.see("#pairing button:focus", "Cancel")
		p.seeNo("#runners li", "laptop")
		p.press("Connect this machine")
	})
	if err != nil {
		t.Fatal(err)
	}
	p.see("#runners li:last-child", "Offline")
	ended, _ := node.DialRunner(runner.Config{Roots: offer.Roots}, paired.Credential)
	p.see("#runners li:last-child", "Online")

	p.see("#projects:empty", "")
	p.press("Add a project")
	p.fill("#new-project [name=name]", "<u>app")
	p.choose("#new-project select", "<i>laptop</i>")
	p.fill("#new-project [name=path]", root+"/missing")
	p.enter()
	p.see("#new-project .problem", "no folder")
	p.fill("#new-project [name=path]", root)
	p.enter()
	p.click("#projects a", "<u>app")
	p.see("#files [aria-current]", "<u>app")
	p.see("#folder li", "notes.txt")

	p.open(node.Origin + wire.MachinesPath)
	p.click("#projects button", "Remove")
	p.see("#projects:empty", "")
	p.press("Revoke")
	p.click("dialog button", "Revoke")
	p.seeNo("#runners li", "laptop")
	if err := <-ended; err == nil {
		t.Error("the revoked machine ended without a refusal")
	}
}

func TestHostsAndSecretsAreStoredAndNeverShown(t *testing.T) {
	t.Parallel()
	const token, value = "git-token-value", "line one\nline two"
	node := servertest.Start(t)
	p, user := signedIn(t, node)
	p.open(node.Origin + wire.MachinesPath)
	p.see("#hosts:empty", "")
	p.see("#secrets:empty", "")

	p.press("Allow a host")
	p.fill("[name=gitToken]", token)
	p.fill("[name=host]", "*.example.com")
	p.enter()
	p.see("#new-host .problem", "goes to one host")
	p.fill("[name=host]", "git.example.com")
	p.enter()
	p.see("#hosts li", "Git token for https://git.example.com")

	p.press("Add or replace a secret")
	p.fill("[name=value]", value)
	p.fill("#new-secret [name=name]", "PATH")
	p.enter()
	p.see("#new-secret .problem", "cannot be a secret")
	p.fill("#new-secret [name=name]", "DEPLOY_KEY")
	p.enter()
	p.see("#secrets li", "DEPLOY_KEY")
	p.seeNo("*", token)
	p.seeNo("*", value)

	p.press("Forget the token")
	p.click("dialog button", "Forget the token")
	p.seeNo("#hosts li", "Git token")
	if hosts := servertest.Must[wire.AllowedHosts](t, user.Client, "GET", "/allowed-hosts", nil).Hosts; len(hosts) != 1 || hosts[0].HasGitToken {
		t.Errorf("the hosts are %+v, want one without a token", hosts)
	}
	for _, list := range []string{"#hosts", "#secrets"} {
		p.click(list+" button", "Remove")
		p.click("dialog button", "Remove")
		p.see(list+":empty", "")
	}
}

func TestAMissingSandboxIsShownWithItsFix(t *testing.T) {
	t.Parallel()
	node := servertest.Start(t, func(c *server.Config) { c.NoRunner = true })
	p, _ := signedIn(t, node)
	p.open(node.Origin + "/app/files")
	p.see("#folder .fault", "clark runner")
	p.seeNo("#upload", "")
	p.press("See your machines")
	p.see("#runners li:has(.bad) .fault", "clark runner")
}

func writeFile(t *testing.T, folder, name, content string) (path string) {
	t.Helper()
	path = filepath.Join(folder, name)
	if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
		t.Fatal(err)
	}
	if err := os.WriteFile(path, []byte(content), 0o600); err != nil {
		t.Fatal(err)
	}
	return path
}

// drop drags files from the desktop to the middle of the page.
func (p *tab) drop(paths ...string) {
	p.t.Helper()
	data := &input.DragData{Items: []*input.DragDataItem{}, Files: paths, DragOperationsMask: 1}
	for _, step := range []input.DispatchDragEventType{"dragEnter", "dragOver", "drop"} {
		call(p, input.DispatchDragEvent, input.DispatchDragEventParams{Type: step, X: 640, Y: 400, Data: data})
	}
}

func TestFilesAreUploadedDownloadedAndDeleted(t *testing.T) {
	t.Parallel()
	const name, content = "<img src=x> {a} #&%+: é.html", "<script>alert(1)</script>"
	node, desk := servertest.Start(t), t.TempDir()
	p, _ := signedIn(t, node)
	p.open(node.Origin + "/app/files")
	p.see("#folder ul:empty", "")
	downloaded := func() string {
		return evaluate[string](p, `((request) => {
			request.open("GET", shown("#folder a[download]", %s)[0].href, false);
			request.send();
			return request.getResponseHeader("Content-Disposition").split(";")[0] + " " + request.responseText;
		})(new XMLHttpRequest())`, name)
	}

	p.do(chromedp.SetUploadFiles("#chooser", []string{writeFile(t, desk, name, content), writeFile(t, desk, "empty", "")}))
	p.see("#toast", "Uploaded 2 of 2")
	p.see("#folder li", "25 B")
	if got := downloaded(); got != "attachment "+content {
		t.Errorf("downloaded %q, want an attachment with %q", got, content)
	}

	huge := writeFile(t, desk, "huge", "")
	if err := os.Truncate(huge, wire.MaxUploadBytes+1); err != nil {
		t.Fatal(err)
	}
	writeFile(t, desk, "app/src/main.go", "package main")
	p.drop(writeFile(t, desk, name, "newer"), huge, filepath.Join(desk, "app"))
	p.click("dialog button", "Replace")
	p.see("#toast", "Uploaded 2 of 3")
	p.see("#upload-problems", "“huge”: An upload is at most 256 MiB")
	if got := downloaded(); got != "attachment newer" {
		t.Errorf("downloaded %q, want the newer file", got)
	}

	p.click("#folder a", "app")
	p.click("#folder a", "src")
	p.see("#folder li", "main.go")
	p.click(".crumbs a", "/workspace")
	for _, doomed := range []string{name, "app", "empty"} {
		p.click("#folder button", "“"+doomed+"”")
		p.click("dialog button", "Delete")
		p.seeNo("#folder li", doomed)
	}
	p.see("#folder ul:empty", "")
}
