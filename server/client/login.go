package client

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"strings"
	"time"

	"clark/server/wire"
)

// slowDown is what RFC 8628 adds to the interval of a client that is told to.
const slowDown = 5 * time.Second

// Login gets a token by OAuth's device flow. It hands show the code that a person must
// enter, and waits until they have decided or the code has expired.
func (c *Client) Login(ctx context.Context, deviceName string, show func(wire.DeviceCodes)) (token string, err error) {
	codes, err := postForm[wire.DeviceCodes](ctx, c, wire.DeviceCodePath, url.Values{"device_name": {deviceName}})
	if err != nil {
		return "", err
	}
	show(codes)
	interval, expires := time.Duration(max(1, codes.Interval))*time.Second, time.Now().Add(time.Duration(codes.ExpiresIn)*time.Second)
	for {
		select {
		case <-ctx.Done():
			return "", ctx.Err()
		case <-time.After(interval):
		}
		tokens, err := postForm[wire.OAuthTokens](ctx, c, wire.TokenPath, url.Values{"grant_type": {wire.GrantTypeDevice}, "device_code": {codes.DeviceCode}})
		refusal, refused := errors.AsType[*wire.OAuthError](err)
		switch {
		case err == nil:
			return tokens.AccessToken, nil
		case refused && refusal.Code == "slow_down":
			interval += slowDown
		case refused && refusal.Code == "authorization_pending":
		case refused && refusal.Code != "temporarily_unavailable", time.Now().After(expires):
			return "", err
		}
	}
}

// Logout revokes the client's token, which Login gave.
func (c *Client) Logout(ctx context.Context) error {
	_, err := postForm[struct{}](ctx, c, wire.RevokePath, url.Values{"token": {c.Token}})
	return err
}

// postForm calls an OAuth endpoint as the CLI. Its refusal is a *wire.OAuthError.
func postForm[Reply any](ctx context.Context, c *Client, path string, form url.Values) (reply Reply, err error) {
	form.Set("client_id", wire.CLIClientID)
	request, err := http.NewRequestWithContext(ctx, http.MethodPost, strings.TrimRight(c.URL, "/")+path, strings.NewReader(form.Encode()))
	if err != nil {
		return reply, err
	}
	request.Header.Set("Content-Type", "application/x-www-form-urlencoded")
	response, err := cmp.Or(c.HTTP, http.DefaultClient).Do(request)
	if err != nil {
		return reply, err
	}
	defer response.Body.Close()
	body := json.NewDecoder(io.LimitReader(response.Body, maxErrorBytes))
	if response.StatusCode == http.StatusOK {
		return reply, body.Decode(&reply)
	}
	refusal := &wire.OAuthError{}
	if body.Decode(refusal) != nil || refusal.Code == "" {
		return reply, fmt.Errorf("POST %s was answered with %s", path, response.Status)
	}
	return reply, refusal
}
