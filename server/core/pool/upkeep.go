package pool

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"

	"clark/server/platform/model"
	"clark/server/platform/vault"
	"clark/server/wire"
)

// Sealed lists the columns that hold this package's secrets.
func (p *Pool) Sealed() []vault.Column {
	purpose := func(row map[string]string) string {
		var settings wire.ModelSettings
		_ = json.Unmarshal([]byte(row["settings"]), &settings) // Without them the key does not open, which is reported.
		return p.keyPurpose(cmp.Or(row["user_id"], everyone), settings)
	}
	return []vault.Column{
		{Table: "model_profiles", Name: "sealed_key", Purpose: purpose},
		{Table: "shared_models", Name: "sealed_key", Shared: true, Purpose: purpose},
	}
}

// Offers asks the provider of a shared model which models it has, which costs nothing.
func (p *Pool) Offers(ctx context.Context, profileID string) (_ []string, err error) {
	choice := p.operator
	if profileID != wire.OperatorProfileID {
		choice, err = p.ChooseProfile(ctx, everyone, profileID)
	}
	if choice == nil {
		return nil, cmp.Or(err, error(wire.NotFound(sharedNoun)))
	}
	models, err := choice.client.Models(ctx)
	if fault, ok := errors.AsType[*model.Error](err); ok {
		return nil, errors.New(choice.presentable(fault).Explain())
	}
	return models, err
}
