package vault_test

import (
	"bytes"
	"errors"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"clark/server/platform/vault"
)

func open(t *testing.T, keyByte string) *vault.Vault {
	t.Helper()
	v, err := vault.New(strings.Repeat(keyByte, vault.KeySize) + "\r\n")
	if err != nil {
		t.Fatal(err)
	}
	return v
}

func TestASecretOpensOnlyForItsPurposeAndKey(t *testing.T) {
	t.Parallel()
	v := open(t, "01")
	sealed := v.Seal("purpose", "the secret")
	if got, err := v.Open("purpose", sealed); got != "the secret" || err != nil || bytes.Contains(sealed, []byte("secret")) {
		t.Errorf("Open = %q, %v, from %q", got, err, sealed)
	}
	_, wrongPurpose := v.Open("another", sealed)
	_, wrongKey := open(t, "02").Open("purpose", sealed)
	_, cutShort := v.Open("purpose", sealed[:5])
	_, empty := v.Open("purpose", nil)
	for _, err := range []error{wrongPurpose, wrongKey, cutShort, empty} {
		if !errors.Is(err, vault.ErrUnreadable) {
			t.Errorf("got %v, want ErrUnreadable", err)
		}
	}
}

func TestATicketExpires(t *testing.T) {
	t.Parallel()
	synctest.Test(t, func(t *testing.T) {
		v := open(t, "01")
		ticket, _ := v.Ticket("purpose", time.Minute, 42)
		var content int
		if err := v.Redeem("purpose", ticket, &content); err != nil || content != 42 {
			t.Errorf("Redeem = %d, %v", content, err)
		}
		<-time.After(time.Minute + time.Second)
		if err := v.Redeem("purpose", ticket, &content); !errors.Is(err, vault.ErrUnreadable) {
			t.Errorf("after its life: %v", err)
		}
	})
}

func TestAKeyOfTheWrongFormIsRefused(t *testing.T) {
	t.Parallel()
	for _, key := range []string{"", "abcd", strings.Repeat("zz", vault.KeySize)} {
		if _, err := vault.New(key); err == nil || !strings.Contains(err.Error(), "32 bytes in hex") {
			t.Errorf("New(%q) = %v", key, err)
		}
	}
}
