package auth

import (
	"crypto/rand"
	"crypto/sha256"
	"strings"

	"clark/db"
)

// Prefixes tell secrets apart, for people and for secret scanners.
const (
	tokenPrefix   = "clark"
	sessionPrefix = "session"
	linkPrefix    = "enrol"
	codePrefix    = "code"
	refreshPrefix = "clarkrefresh"

	userPrefix = "usr"
)

// newSecret returns PREFIX_USER_RANDOM, with 130 random bits.
func newSecret(prefix, userID string) string {
	return prefix + strings.TrimPrefix(userID, userPrefix) + "_" + strings.ToLower(rand.Text())
}

// ownerOf returns the person that a secret claims to belong to.
func ownerOf(prefix, secret string) (userID string, ok bool) {
	fields := strings.SplitN(secret, "_", 3)
	if len(fields) != 3 || fields[0] != prefix {
		return "", false
	}
	userID = userPrefix + "_" + fields[1]
	return userID, db.ValidID(userID)
}

// hash needs no salt or stretching: every secret is random and too long to guess.
func hash(secret string) []byte {
	sum := sha256.Sum256([]byte(secret))
	return sum[:]
}
