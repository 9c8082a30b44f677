package views

import (
	"context"
	"regexp"

	"clark/server/platform/locale"
	"clark/server/wire"
)

// storedRequest is how the trail holds an administrator's request: who, which operation, and its route.
var storedRequest = regexp.MustCompile(`^(.*): (\w+) (\([A-Z]+ /\S*\))$`)

// auditText words an entry. Commands, paths and settings in it stay exactly as they are.
func auditText(ctx context.Context, entry wire.AuditEntry) string {
	switch entry.Action {
	case "grant-added", "grant-removed":
		return storedGrantText(ctx, entry.Description)
	case "administered":
		if parts := storedRequest.FindStringSubmatch(entry.Description); parts != nil && locale.From(ctx).Has("audit.operation."+parts[2]) {
			return parts[1] + ": " + t(ctx, "audit.operation."+parts[2]) + " " + parts[3]
		}
	case "policy-changed":
	default:
		return operationText(ctx, entry.Description)
	}
	return entry.Description
}
