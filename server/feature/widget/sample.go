package widget

import (
	"context"
	_ "embed"
	"encoding/json"

	"clark/server/wire"
)

// sampleDatasets are wire.NewDatasets, by the reference that samples give them.
//
//go:embed sample_datasets.json
var sampleDatasets []byte

func sampleHoldings(ctx context.Context) (*holdings, error) {
	h := &holdings{canCall: func(string) bool { return true }, datasets: map[string]*dataset{}}
	return h, json.Unmarshal(sampleJSON(ctx, sampleDatasets), &h.samples)
}

// Sample returns the library's sample of a kind of widget in the reader's language, after
// some events. Nothing is stored, and no action runs.
func Sample(ctx context.Context, name string, events []wire.PartEvent) (wire.WidgetInstance, error) {
	k, err := catalogue().find(name)
	if err != nil {
		return wire.WidgetInstance{}, wire.NotFound("widget")
	}
	h, err := sampleHoldings(ctx)
	if err != nil {
		return wire.WidgetInstance{}, err
	}
	props, err := decodeObject("props", sampleJSON(ctx, []byte(k.describe().sample)))
	if err != nil {
		return wire.WidgetInstance{}, err
	}
	sample := wire.WidgetInstance{DefinitionID: wire.WidgetID(k.describe().name)}
	if sample.RawView, err = prepare(ctx, h, k, props, nil); err != nil {
		return wire.WidgetInstance{}, err
	}
	for _, e := range events {
		result, err := react(ctx, h, k, &sample.RawView, e.Event, e.Payload)
		if err != nil {
			return wire.WidgetInstance{}, err
		}
		if sample.Run = (wire.WidgetRun{}); beginsRun(result.action) {
			sample.Run = wire.WidgetRun{Part: result.part, Outcome: wire.OutcomeDone}
		}
	}
	return sample, nil
}
