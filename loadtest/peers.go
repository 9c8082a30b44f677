package main

import (
	"context"
	"crypto/rand"
	"encoding/json"
	"errors"
	"fmt"
	"net"
	"net/http"
	"os"
	"path/filepath"
	"sync"
	"syscall"

	"clark/loadtest/rig"
	"clark/server/client"
)

// peer is how to run another product, with an empty home and nothing that would call out.
type peer struct {
	args               []string
	configFile, config string
	switchedOn         []string
	readyPath          string
}

func (p peer) start(ctx context.Context, address string) (_ *rig.Process, stop func(), err error) {
	home, err := os.MkdirTemp("", "clark-peer-")
	if err != nil {
		return nil, nil, err
	}
	process := &rig.Process{Args: p.args, Dir: home, Env: []string{"DO_NOT_TRACK=1", "npm_config_offline=true"}}
	for _, name := range p.switchedOn {
		process.Env = append(process.Env, name+"=1")
	}
	stop = func() {
		process.End(syscall.SIGTERM)
		_ = os.RemoveAll(home)
	}
	file := filepath.Join(home, p.configFile)
	if err = errors.Join(os.MkdirAll(filepath.Dir(file), 0o700), os.WriteFile(file, []byte(p.config), 0o600)); err == nil {
		err = process.Start(ctx, rig.Answers("http://"+address+p.readyPath))
	}
	if err != nil {
		stop()
	}
	return process, stop, err
}

func peerClient(address, token string) *client.Client {
	return &client.Client{URL: "http://" + address, Token: token, HTTP: &http.Client{Transport: &http.Transport{MaxIdleConnsPerHost: 64}}}
}

func startOpenClaw(ctx context.Context, program, modelURL string) (agentServer, error) {
	address, err := rig.FreeAddress(ctx)
	if err != nil {
		return agentServer{}, err
	}
	_, port, _ := net.SplitHostPort(address)
	process, stop, err := peer{
		args: []string{program, "gateway", "run"}, readyPath: "/readyz", configFile: ".openclaw/openclaw.json",
		switchedOn: []string{"OPENCLAW_SKIP_CHANNELS", "OPENCLAW_DISABLE_BONJOUR", "OPENCLAW_NO_AUTO_UPDATE", "OPENCLAW_OFFLINE", "OPENCLAW_NO_RESPAWN"},
		config: fmt.Sprintf(`{
			"gateway": {"mode": "local", "bind": "loopback", "port": %s, "auth": {"mode": "token", "token": "load"},
				"http": {"endpoints": {"chatCompletions": {"enabled": true}}}},
			"models": {"mode": "replace", "catalogRefresh": {"enabled": false}, "providers": {"mock": {
				"baseUrl": %q, "apiKey": "x", "api": "openai-completions",
				"models": [{"id": "lenient", "name": "lenient", "contextWindow": 200000, "maxTokens": 8192}]}}},
			"agents": {"defaults": {"model": {"primary": "mock/lenient"}, "maxConcurrent": 16, "heartbeat": {"every": "0m"}}},
			"update": {"checkOnStart": false}, "telemetry": {"enabled": false}, "logging": {"file": "~/gateway.log"},
			"discovery": {"mdns": {"mode": "off"}}, "memory": {"search": {"enabled": false}}
		}`, port, modelURL),
	}.start(ctx, address)
	if err != nil {
		return agentServer{}, err
	}
	api := peerClient(address, "load")
	return agentServer{pids: []int{process.PID()}, stop: stop, turn: func(ctx context.Context, _ int, heard func(string)) error {
		body := fmt.Appendf(nil, `{"model":"openclaw","stream":true,"user":%q,"messages":[{"role":"user","content":"hi"}]}`, rand.Text())
		return eachEvent(ctx, api, client.Request{Method: http.MethodPost, Path: "/v1/chat/completions", Body: json.RawMessage(body)},
			func(chunk struct {
				Choices []struct{ Delta struct{ Content string } }
			}) {
				for _, choice := range chunk.Choices {
					heard(choice.Delta.Content)
				}
			})
	}}, nil
}

// opencodeEvent is a part of what opencode's one stream says of every session.
type opencodeEvent struct {
	Type       string
	Properties struct{ SessionID, Delta string }
}

func startOpencode(ctx context.Context, program, modelURL string) (agentServer, error) {
	address, err := rig.FreeAddress(ctx)
	if err != nil {
		return agentServer{}, err
	}
	host, port, _ := net.SplitHostPort(address)
	process, stop, err := peer{
		args: []string{program, "serve", "--hostname", host, "--port", port}, readyPath: "/global/health", configFile: ".config/opencode/opencode.json",
		switchedOn: []string{
			"OPENCODE_PURE", "OPENCODE_DISABLE_AUTOUPDATE", "OPENCODE_DISABLE_MODELS_FETCH", "OPENCODE_DISABLE_LSP_DOWNLOAD", "OPENCODE_DISABLE_DEFAULT_PLUGINS",
		},
		config: fmt.Sprintf(`{
			"model": "mock/scripted", "enabled_providers": ["mock"], "autoupdate": false, "share": "disabled", "server": {"mdns": false},
			"provider": {"mock": {"npm": "@ai-sdk/openai-compatible", "options": {"baseURL": %q, "apiKey": "x"},
				"models": {"scripted": {"limit": {"context": 200000, "output": 8192}}}}}
		}`, modelURL),
	}.start(ctx, address)
	if err != nil {
		return agentServer{}, err
	}
	api, connected := peerClient(address, ""), make(chan struct{})
	var sessions sync.Map // Each turn's func(string), by session.
	// The stream opens with the first turn, so that the idle server is truly idle.
	listen := sync.OnceFunc(func() {
		opened := sync.OnceFunc(func() { close(connected) })
		go func() {
			defer opened()
			_ = eachEvent(ctx, api, client.Request{Method: http.MethodGet, Path: "/event"}, func(event opencodeEvent) { // It ends with the server.
				opened()
				if hear, ok := sessions.Load(event.Properties.SessionID); ok && event.Type == "message.part.delta" {
					hear.(func(string))(event.Properties.Delta) //nolint:forcetypeassert // Nothing else is stored.
				}
			})
		}()
		<-connected
	})
	return agentServer{pids: []int{process.PID()}, stop: stop, turn: func(ctx context.Context, _ int, heard func(string)) error {
		listen()
		session, err := client.Call[struct{ ID string }](ctx, api, client.Request{Method: http.MethodPost, Path: "/session", Body: json.RawMessage(`{"title":"load"}`)})
		if err != nil {
			return err
		}
		complete, length := make(chan struct{}), 0
		sessions.Store(session.ID, func(text string) {
			heard(text)
			if length += len(text); length >= len(allWords) {
				sessions.Delete(session.ID)
				close(complete)
			}
		})
		message := json.RawMessage(`{"parts":[{"type":"text","text":"hi"}]}`)
		if _, err := client.Call[struct{}](ctx, api, client.Request{Method: http.MethodPost, Path: "/session/" + session.ID + "/message", Body: message}); err != nil {
			return err
		}
		select {
		case <-complete:
			return nil
		case <-ctx.Done():
			return ctx.Err()
		}
	}}, nil
}

// eachEvent passes on every event of a stream that decodes as an Event.
func eachEvent[Event any](ctx context.Context, api *client.Client, request client.Request, handle func(Event)) error {
	response, err := api.Send(ctx, request)
	if err != nil {
		return err
	}
	defer response.Body.Close()
	if err := client.Refusal(response); err != nil {
		return err
	}
	for raw, err := range client.ReadEvents(response.Body) {
		if err != nil {
			return err
		}
		var event Event
		if json.Unmarshal(raw.Data, &event) == nil {
			handle(event)
		}
	}
	return nil
}
