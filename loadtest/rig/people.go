package rig

import (
	"context"
	"fmt"
	"net/http"
	"path"

	"golang.org/x/sync/errgroup"

	"clark/auth"
	"clark/server"
	"clark/server/client"
	"clark/server/servertest"
	"clark/server/wire"
)

const enrolmentsAtOnce = 8

// pooled keeps a connection for each of the thousand streams that a run may hold.
var pooled = &http.Transport{MaxIdleConnsPerHost: 1024}

// Person is an account that has signed in with a passkey.
type Person struct {
	wire.AddedUser
	signedIn *http.Client
}

// WithToken returns a client of the node at address that holds the person's token.
func (p Person) WithToken(address string) *client.Client {
	return &client.Client{URL: "http://" + address, Token: p.Token, HTTP: &http.Client{Transport: pooled}}
}

// InBrowser returns a client of the node at address that holds the person's cookie.
func (p Person) InBrowser(address string) *client.Client {
	return &client.Client{URL: "http://" + address, HTTP: p.signedIn}
}

// AddPeople creates accounts and enrols a passkey for each.
func (r *Rig) AddPeople(ctx context.Context, count int) ([]Person, error) {
	people := make([]Person, count)
	return people, r.Administer(ctx, func(console server.Console) error {
		group, enrolling := errgroup.WithContext(ctx)
		group.SetLimit(enrolmentsAtOnce)
		for i := range people {
			group.Go(func() (err error) {
				if people[i].AddedUser, err = console.Accounts.AddUser(enrolling, fmt.Sprint("Load ", i), false); err != nil {
					return err
				}
				// Each comes from an address of their own, as the limit on sign-ins expects.
				through := forwarded{fmt.Sprintf("10.0.%d.%d", i>>8, i&0xff)}
				browser := servertest.BrowserFor(enrolling, &client.Client{URL: "http://" + r.Nodes[0].Address, HTTP: &http.Client{Transport: through}}, Origin)
				people[i].signedIn = browser.HTTP
				return browser.Enrol(map[string]string{"link": path.Base(people[i].EnrollURL)})
			})
		}
		return group.Wait()
	})
}

// RaiseRequestRate lets one person send as fast as a node answers. Each request is still counted.
func (r *Rig) RaiseRequestRate(ctx context.Context) error {
	return r.Administer(ctx, func(console server.Console) error {
		_, err := console.Quotas.SetDefaults(ctx, auth.Caller{}, wire.SetDefaultQuotas{Body: wire.Quotas{RequestsPerMinute: new(int64(600_000))}})
		return err
	})
}

// forwarded stands where a trusted proxy would.
type forwarded struct{ from string }

func (f forwarded) RoundTrip(r *http.Request) (*http.Response, error) {
	r = r.Clone(r.Context())
	r.Header.Set("X-Forwarded-For", f.from)
	return pooled.RoundTrip(r)
}
