package vault

// Column is a place in the database that holds sealed values. Its name starts with
// "sealed", and its package lists it, so that a rotation of the key can find it.
type Column struct {
	Table, Name string
	Shared      bool // The table belongs to nobody.
	// Purpose returns what a row's value is bound to, given the row's columns as text.
	Purpose func(row map[string]string) string
}

// Reseal returns a value under the vault's first key, or nil if it is under that already.
func (v *Vault) Reseal(purpose string, sealed []byte) ([]byte, error) {
	if _, err := open(v.secrets[:1], purpose, sealed); err == nil {
		return nil, nil
	}
	secret, err := v.Open(purpose, sealed)
	if err != nil {
		return nil, err
	}
	return v.Seal(purpose, secret), nil
}
