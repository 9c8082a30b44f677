package web_test

import (
	"errors"
	"net/http"
	"strings"
	"testing"

	"clark/server/client"
	"clark/server/servertest"
	"clark/server/wire"
	"clark/views"
)

// englishLeft lists the English that the pages behind the palette's links show outside code, the
// manual and what the model is told.
const englishLeft = `(Promise.all([...new Set([...document.querySelectorAll('a[href^="/app"]')].map((a) => a.pathname))].map(async (path) => {
	const page = new DOMParser().parseFromString(await (await fetch(path)).text(), "text/html");
	for (const quoted of page.body.querySelectorAll("code, pre, textarea, [lang=en], .prose, .told")) quoted.remove();
	const texts = [...page.body.querySelectorAll("*")].flatMap((e) => [e.ariaLabel, e.title, e.placeholder, ...[...e.childNodes].map((n) => n.data)]);
	return texts.filter((text) => /\b(the|and|of|is|with|your?|not|has)\b/i.test(text ?? "")).map((text) => path + ": " + text);
})).then((found) => window.english = [found.length, found.flat()]), true)`

func TestRefusalsAndStoredTextsFollowTheReader(t *testing.T) {
	t.Parallel()
	node := servertest.Start(t)
	person := node.Enrol(node.AddUser("Reader").EnrollURL)

	t.Run("programs keep the English", func(t *testing.T) {
		t.Parallel()
		for _, c := range []struct {
			who                    *client.Client
			language               string
			body                   any
			wantMessage, wantLocal string
		}{
			{person.Client, "vi", map[string]string{"text": " "}, "text must not be blank", "nội dung không được để trống"},
			{person.Client, "", map[string]string{"text": " "}, "text must not be blank", ""},
			{person.Client, "de", map[string]string{"text": " "}, "text must not be blank", ""},
			{person.Client, "pt", map[string]int{"text": 1}, "body.text: expected string", "body.text: deve ser um texto"},
			{node.Client("wrong"), "pt", nil, "the token is wrong, revoked or expired", "o token está errado, foi revogado ou expirou"},
			{node.Client("wrong"), "", nil, "the token is wrong, revoked or expired", ""},
		} {
			_, err := client.Call[wire.None](t.Context(), c.who, client.Request{
				Method: http.MethodPost, Path: "/memory", Header: http.Header{"Accept-Language": {c.language}}, Body: c.body,
			})
			if refusal, ok := errors.AsType[*wire.Error](err); !ok || refusal.Message != c.wantMessage || refusal.LocalMessage != c.wantLocal {
				t.Errorf("in %q: got %#v, want %q and %q", c.language, err, c.wantMessage, c.wantLocal)
			}
		}
	})

	t.Run("the dashboard", func(t *testing.T) {
		t.Parallel()
		p := browserOf(t, node, person)
		look := func(name string) {
			if *screenshots != "" {
				p.photograph("language-" + name + ".png")
			}
		}
		p.prefer("vi")
		p.open(node.Origin + views.HomePath)
		p.until(`document.body.dataset.live`)
		p.say("ollama")
		p.see("[data-delivery=accepted]", "Chưa kết nối mô hình nên đây không phải câu trả lời của mô hình")
		p.see("[data-delivery=accepted] a", "kết nối một mô hình")
		p.see("[data-delivery=accepted]", "Trích từ hướng dẫn")
		look("manual")
		conversation := strings.TrimPrefix(evaluate[string](p, `location.pathname`), views.ChatPath)
		stored := servertest.Must[wire.Timeline](t, person.Client, http.MethodGet, "/conversations/"+conversation+"/timeline", nil)
		if text := stored.Messages[1].Blocks[0].Content; !strings.HasPrefix(text, "No model is connected") {
			t.Errorf("the API gives %q", text)
		}

		evaluate[bool](p, `((files, chooser) => {
			files.items.add(new File(["%%PDF-1.4 broken"], "a.pdf"));
			chooser.files = files.files;
			return chooser.dispatchEvent(new Event("change"));
		})(new DataTransfer(), document.querySelector("#attach-chooser"))`)
		p.see("#composer .problem", "tệp bị hỏng")

		evaluate[bool](p, englishLeft)
		p.until(`window.english`)
		if pages, left := evaluate[int](p, `window.english[0]`), evaluate[[]string](p, `window.english[1]`); pages < 20 || len(left) > 0 {
			t.Errorf("%d pages show this in English:\n%s", pages, strings.Join(left, "\n"))
		}

		p.prefer("pt-BR")
		p.open(node.Origin + wire.ExtensionsPath)
		if bare := evaluate[[]string](p, `shown("#built-in strong").map((e) => e.textContent).filter((text) => /^[a-z_]+$/.test(text))`); len(bare) > 0 {
			t.Errorf("these tools have no name in the catalogue: %v", bare)
		}
		p.open(node.Origin + views.WorkflowsPath)
		p.click("summary", "Escrever um fluxo")
		evaluate[string](p, `shown(".source").at(-1).value = %s`, "name: a\nstages:\n  - { id: b }\n  - { id: c }")
		p.press("Verificar")
		p.see(".problem", "linha 3: b precisa de um destes")
		p.see(".problem", "linha 4: c precisa de um destes")
		p.until(`((e) => e.value.slice(e.selectionStart, e.selectionEnd))(shown(".source")[0]) === "  - { id: b }"`)
		look("workflow")
		p.open(node.Origin + views.SettingsPath + "usage")
		look("usage")
		p.open(node.Origin + views.SettingsPath + "usage?period=soon")
		p.see("main", "period deve ser um número de dias")
	})
}
