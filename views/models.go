package views

import (
	"strconv"

	"clark/server/wire"
)

// preset fills the form for a well-known provider. No base URL means the provider's own.
type preset struct{ name, provider, baseURL string }

var presets = []preset{
	{"OpenAI", "openai", ""},
	{"Anthropic", "anthropic", ""},
	{"Gemini", "gemini", ""},
	{"OpenRouter", "openai", "https://openrouter.ai/api/v1"},
	{"Ollama", "openai", "http://localhost:11434/v1"},
	{"llama.cpp", "openai", "http://localhost:8080/v1"},
}

func (p preset) describes(profile wire.ModelProfile) bool {
	return p.baseURL == profile.BaseURL && (p.provider == profile.Provider || profile.Provider == "" && p == presets[0])
}

func countValue(count int) string {
	if count == 0 {
		return ""
	}
	return strconv.Itoa(count)
}

func priceValue(price *float64) string {
	if price == nil {
		return ""
	}
	return strconv.FormatFloat(*price, 'f', -1, 64)
}

// afterSaving leads from a person's first model straight to the chat.
func afterSaving(profiles []wire.ModelProfile) string {
	if len(profiles) == 0 {
		return HomePath
	}
	return modelsPath
}
