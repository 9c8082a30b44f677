package workspace

import "clark/server/platform/vault"

// Sealed lists the columns that hold this package's secrets.
func Sealed() []vault.Column {
	return []vault.Column{
		{Table: "secrets", Name: "sealed", Purpose: func(row map[string]string) string { return secretPurpose(row["user_id"], row["name"]) }},
		{Table: "allowed_hosts", Name: "sealed_token", Purpose: func(row map[string]string) string { return tokenPurpose(row["user_id"], row["git_origin"]) }},
	}
}

// Links counts the runners and machines that are linked to this node.
func (s *Service) Links() int {
	s.mu.Lock()
	defer s.mu.Unlock()
	return len(s.links)
}
