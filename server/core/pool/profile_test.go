package pool_test

import (
	"encoding/json"
	"net/http"
	"strings"
	"testing"

	"clark/db/dbtest"
	"clark/loadtest/scripted"
	"clark/server/servertest"
	"clark/server/wire"
)

const (
	profiles = "/model-profiles"
	listing  = "/model-probes/models"
	probing  = "/model-probes/test"
)

type probe struct {
	wire.ModelForm
	ProfileID string `json:"profileId,omitempty"`
}

func namesItself(r scripted.Request) scripted.Reply { return says(r.Model + " " + r.APIKey + ".") }

func TestTheActiveProfileAnswers(t *testing.T) {
	t.Parallel()
	o := start(t, servertest.WithModel(t, namesItself))
	o.wantAnswer("hi", "scripted .")

	own := form("anthropic", "first", servertest.ModelServer(t, namesItself))
	path := profiles + "/" + o.add(own).ProfileID
	o.wantAnswer("hi", "first "+key+".")

	own.Model, own.APIKey = "second", nil
	servertest.Must[any](t, o.Client, http.MethodPut, path, own)
	o.wantAnswer("hi", "second "+key+".")

	listed := servertest.Must[wire.ModelProfiles](t, o.Client, http.MethodPost, profiles+"/operator/activate", nil).Profiles
	same(t, []any{len(listed), listed[0].Active, listed[0].BaseURL, listed[1].Active, listed[1].HasKey}, []any{2, true, "", false, true})
	o.wantAnswer("hi", "scripted .")

	own.APIKey = new("")
	servertest.Must[any](t, o.Client, http.MethodPut, path, own)
	servertest.Must[any](t, o.Client, http.MethodPost, path+"/activate", nil)
	o.wantAnswer("hi", "second .")

	servertest.Must[any](t, o.Client, http.MethodDelete, path, nil)
	o.wantAnswer("hi", "scripted .")
	wantRefusal(t, o.Client, http.MethodDelete, path, nil, wire.CodeNotFound)
}

func TestAKeyIsNeverShownOrStoredInTheClear(t *testing.T) {
	t.Parallel()
	o := start(t)
	own := form("openai", "m", servertest.ModelServer(t, func(r scripted.Request) scripted.Reply {
		return scripted.Reply{scripted.Refuse(401, "Incorrect API key provided: "+r.APIKey)}
	}))
	var stored []byte
	shown := []string{
		string(servertest.Must[json.RawMessage](t, o.Client, http.MethodPost, profiles, own)),
		string(servertest.Must[json.RawMessage](t, o.Client, http.MethodGet, profiles, nil)),
		wantRefusal(t, o.Client, http.MethodPost, probing, own, wire.CodeModelFailed),
		o.wantFault("hi", wire.FaultKey).Text(),
	}
	err := dbtest.Superuser(t, o.node.Config.DatabaseURL).QueryRow(t.Context(), "SELECT convert_to(settings::text, 'UTF8') || sealed_key FROM model_profiles").Scan(&stored)
	if err != nil {
		t.Fatal(err)
	}
	for _, text := range append(shown, string(stored)) {
		if strings.Contains(text, key) {
			t.Errorf("the key is in %q", text)
		}
	}
}

func TestAKeyDoesNotFollowAChangedOrigin(t *testing.T) {
	t.Parallel()
	o := start(t)
	id := o.add(form("openai", "m", servertest.ModelServer(t, namesItself))).ProfileID
	elsewhere := play(says("ok"))
	moved := form("openai", "m", servertest.ModelServer(t, elsewhere.script))
	moved.APIKey = nil
	wantRefusal(t, o.Client, http.MethodPut, profiles+"/"+id, moved, wire.CodeKeyRequired)
	wantRefusal(t, o.Client, http.MethodPost, probing, probe{moved, id}, wire.CodeKeyRequired)
	wantRefusal(t, o.Client, http.MethodPost, listing, probe{moved, id}, wire.CodeKeyRequired)
	same(t, len(elsewhere.seen()), 0)

	moved.APIKey = new("another")
	servertest.Must[any](t, o.Client, http.MethodPut, profiles+"/"+id, moved)
	o.wantAnswer("hi", "ok")
	same(t, elsewhere.last().APIKey, "another")
}

func TestAPrivateAddressIsRefusedUntilAnAdministratorAllowsIt(t *testing.T) {
	t.Parallel()
	o := start(t)
	member := o.node.Enrol(o.node.AddUser("member").EnrollURL)
	played := play(says("ok"))
	allowing := form("openai", "m", servertest.ModelServer(t, played.script))
	plain := allowing
	plain.AllowLocal = false
	for _, path := range []string{profiles, probing, listing} {
		wantRefusal(t, o.Client, http.MethodPost, path, plain, wire.CodeAddressNotAllowed)
		wantRefusal(t, member.Client, http.MethodPost, path, allowing, wire.CodeAdminOnly)
	}
	same(t, len(played.seen()), 0)

	o.add(allowing)
	o.wantAnswer("hi", "ok")
	servertest.Must[any](t, member.Client, http.MethodPost, profiles, plain)
	plain.BaseURL = servertest.ModelServer(t, played.script) // Another port is another origin.
	wantRefusal(t, member.Client, http.MethodPost, profiles, plain, wire.CodeAddressNotAllowed)

	servertest.Must[any](t, o.Client, http.MethodPut, "/admin/local-model-origins", wire.LocalModelOrigins{Origins: []string{}})
	o.wantFault("hi", wire.FaultNotAllowed)
	same(t, len(played.seen()), 1)
}

func TestBadSettingsAreRefused(t *testing.T) {
	t.Parallel()
	o := start(t)
	url := servertest.ModelServer(t, scripted.Echo)
	spaced := form("openai", "m", url)
	spaced.APIKey = new("two words")
	for _, bad := range []wire.ModelForm{
		form("other", "m", url), form("openai", " ", url), form("gemini", "../m", url), form("openai", "m", url+"?a=b"), form("openai", "m", "ftp"+url[4:]), spaced,
	} {
		wantRefusal(t, o.Client, http.MethodPost, profiles, bad, wire.CodeInvalid)
	}
}

func TestSettingsCanBeTriedBeforeTheyAreSaved(t *testing.T) {
	t.Parallel()
	o := start(t)
	url := servertest.ModelServer(t, func(r scripted.Request) scripted.Reply {
		switch {
		case r.Model == "absent":
			return scripted.Reply{scripted.Refuse(404, "There is no model called absent.")}
		case r.Model == "plain" && len(r.Tools) > 0:
			return scripted.Reply{scripted.Refuse(400, "plain does not support tools")}
		}
		return says("OK")
	})
	for _, provider := range providers {
		same(t, servertest.Must[wire.ModelList](t, o.Client, http.MethodPost, listing, form(provider, "", url)).Models, scripted.Models)
		for name, tools := range map[string]bool{"able": true, "plain": false} {
			tested := servertest.Must[wire.ModelTest](t, o.Client, http.MethodPost, probing, form(provider, name, url))
			same(t, []bool{tested.OK, tested.Tools}, []bool{true, tools})
		}
		if said := wantRefusal(t, o.Client, http.MethodPost, probing, form(provider, "absent", url), wire.CodeModelFailed); !strings.Contains(said, "no model called absent") {
			t.Errorf("%s: %s", provider, said)
		}
	}
	same(t, len(servertest.Must[wire.ModelProfiles](t, o.Client, http.MethodGet, profiles, nil).Profiles), 0)
}
