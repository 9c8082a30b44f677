package client

import (
	"context"
	"net/http"
	"time"

	"clark/server/wire"
)

const pairingInterval = time.Second

// Pair asks for a machine to join, hands show the code that a person must confirm, and
// waits until they have or the code has expired.
func (c *Client) Pair(ctx context.Context, offer wire.PairingOffer, show func(wire.Pairing)) (wire.Paired, error) {
	pairing, err := Call[wire.Pairing](ctx, c, Request{Method: http.MethodPost, Path: "/pairings", Body: offer})
	if err != nil {
		return wire.Paired{}, err
	}
	show(pairing)
	var collect wire.CollectPairing
	collect.Body.Secret = pairing.Secret
	for {
		paired, err := Call[wire.Paired](ctx, c, Request{Method: http.MethodPost, Path: "/pairings/collect", Body: collect.Body})
		if paired.Confirmed || err != nil && (!passing(err) || time.Now().After(pairing.ExpiresAt)) {
			return paired, err
		}
		select {
		case <-ctx.Done():
			return wire.Paired{}, ctx.Err()
		case <-time.After(pairingInterval):
		}
	}
}
