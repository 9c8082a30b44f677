package artifact

import (
	"context"
	"net/netip"
	"strings"
	"testing"
)

func TestRulesThatNeedNoServer(t *testing.T) {
	t.Parallel()
	loopback := netip.MustParseAddr("127.0.0.1")
	for rule, err := range map[string]error{"private-address": guardFor("media.example").Check(loopback), "timeout": context.DeadlineExceeded} {
		if got := fetchFault(t.Context(), err).Error(); !strings.HasSuffix(got, "(media policy rule: "+rule+")") {
			t.Errorf("got %q, want the rule %s", got, rule)
		}
	}
	if err := guardFor("localhost").Check(loopback); err != nil {
		t.Errorf("localhost, when it is listed: %v", err)
	}
}
