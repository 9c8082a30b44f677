# make run serves Clark, and make test runs every check. Each installs what it lacks.

SQLC_VERSION     := v1.31.1
TEMPL_VERSION    := v0.3.1118
GOLANGCI_VERSION := v2.15.0

TOOLS    ?= $(HOME)/.cache/clark/tools
SQLC     := $(TOOLS)/sqlc-$(SQLC_VERSION)/sqlc
TEMPL    := $(TOOLS)/templ-$(TEMPL_VERSION)/templ
GOLANGCI := $(TOOLS)/golangci-lint-$(GOLANGCI_VERSION)/golangci-lint
export PATH := $(PATH):/usr/sbin:$(TOOLS)/nginx/usr/sbin
NPM_BIN  := .tools/node_modules/.bin
PEERS    := .tools/peers

# The providers' SDKs are most of a cold build, and no check needs them to be fast.
UNOPTIMISED := -N -l -dwarf=false
QUICK_SDKS  := $(foreach sdk,github.com/openai github.com/anthropics,-gcflags='$(sdk)/...=$(UNOPTIMISED)')

.PHONY: run build release test test-go test-race test-live test-agents test-proxies test-pgvector peers lint lint-go lint-browser generate basemap check-generated check-macos

run: build ## Serve, with flags from ARGS or the CLARK_ variables.
	@.tools/install.sh run
	@exec ./clark serve $(ARGS)

build:
	@echo "Building clark. The first time takes a few minutes."
	@go build -o clark ./cmd/clark

VERSION   ?= $(shell git describe --tags --always --dirty)
PLATFORMS ?= linux-amd64 linux-arm64 darwin-amd64 darwin-arm64

release: ## Build a binary for each platform in dist/, with SHA256SUMS.
	rm -rf dist
	for platform in $(PLATFORMS); do \
		CGO_ENABLED=0 GOOS=$${platform%-*} GOARCH=$${platform#*-} go build -trimpath \
			-ldflags '-s -w -X clark/server.version=$(VERSION)' -o dist/clark-$$platform ./cmd/clark || exit 1; \
	done
	cd dist && $(if $(shell command -v sha256sum),sha256sum,shasum -a 256) clark-* > SHA256SUMS

test: check-generated lint check-macos test-go

# These start many whole nodes, browsers or child processes, and the race detector would take
# make test past ten minutes. make test-race runs them with it.
UNRACED := ./server/surface/web ./server ./cmd/clark ./loadtest/... ./deploy ./server/core/artifact ./server/core/pool \
	./server/feature/inbox ./server/feature/routine ./server/platform/document ./server/platform/script ./server/surface/mcp ./server/surface/oauth
export GORACE := atexit_sleep_ms=0
TEST_FLAGS := -ldflags=-w -vet=off -shuffle=on -parallel 6 -timeout 20m

test-go: peers $(NPM_BIN)/tsc
	@TOOLS=$(TOOLS) .tools/install.sh test
	go test -race $(QUICK_SDKS) $(TEST_FLAGS) $$(go list ./... | grep -vxF "$$(go list $(UNRACED))")
	go test $(TEST_FLAGS) $(UNRACED)

# Under the race detector, endless recursion in a routine meets the memory cap before the cap on depth.
DEEP_RECURSION := TestAProgramEndsAloneWithItsCause/recursion|TestRoutines/failures

test-race: peers $(NPM_BIN)/tsc
	@TOOLS=$(TOOLS) .tools/install.sh test
	go test -race $(QUICK_SDKS) $(TEST_FLAGS) -skip '$(DEEP_RECURSION)' $(UNRACED)

test-live: ## Ask the real providers whose keys are set. See docs/models.md.
	go test -tags live -count=1 -v -run Live ./server/platform/model/...

test-agents: ## Drive the real Claude Code and Codex through their presets, against the scripted model.
	npm ci --prefix .tools/agents --no-audit --no-fund --silent
	go test -ldflags=-w -vet=off -tags agents -count=1 -v -run RealAgents ./server

test-proxies: ## Needs all three on the PATH. The upload outlasts their default timeouts.
	go test -count=1 -v -parallel 24 ./deploy -proxies traefik,caddy,nginx -upload 70s

test-pgvector: ## Needs a Postgres with pgvector first on the PATH.
	go test -count=1 -run 'TestMemoryAndSearch' ./server -pgvector

peers: $(PEERS)/node_modules/.bin/redocly ## Install the clients and checkers that tests run against Clark.

lint: lint-go lint-browser

lint-go: $(GOLANGCI)
	go vet -tags live,agents ./...
	go mod tidy -diff
	$(GOLANGCI) run

lint-browser: $(NPM_BIN)/tsc
	$(NPM_BIN)/tsc --project .tools/tsconfig.json
	$(NPM_BIN)/tsc --project .tools/tsconfig.worker.json
	$(NPM_BIN)/biome ci --config-path .tools views/static

generate: $(SQLC) $(TEMPL)
	$(SQLC) generate --file db/sqlc.yaml
	$(TEMPL) fmt -log-level warn views
	$(TEMPL) generate -log-level warn -include-version=false -path views

basemap: ## Write the land that maps are drawn over, from the pinned world-atlas package.
	@.tools/install.sh npm
	atlas=$$(mktemp -d) && trap 'rm -r "$$atlas"' EXIT && (cd "$$atlas" && tar xzf "$$(npm pack --silent world-atlas@2.0.2)") && \
		go run ./server/feature/widget/internal/basemap "$$atlas/package" views/static/widgets/land.js

check-generated: $(SQLC) $(TEMPL)
	$(SQLC) diff --file db/sqlc.yaml
	$(TEMPL) fmt -log-level warn -fail views
	$(TEMPL) generate -log-level warn -include-version=false -check -path views

check-macos:
	GOOS=darwin GOARCH=arm64 go build -gcflags='all=$(UNOPTIMISED)' -ldflags=-w -o /dev/null ./cmd/clark

$(SQLC):
	@echo "Installing sqlc $(SQLC_VERSION) in $(@D)"
	@GOBIN=$(@D) go install github.com/sqlc-dev/sqlc/cmd/sqlc@$(SQLC_VERSION)

$(TEMPL):
	@echo "Installing templ $(TEMPL_VERSION) in $(@D)"
	@GOBIN=$(@D) go install github.com/a-h/templ/cmd/templ@$(TEMPL_VERSION)

$(GOLANGCI):
	@echo "Installing golangci-lint $(GOLANGCI_VERSION) in $(@D)"
	@GOBIN=$(@D) go install github.com/golangci/golangci-lint/v2/cmd/golangci-lint@$(GOLANGCI_VERSION)

$(NPM_BIN)/tsc: .tools/package-lock.json
	@.tools/install.sh npm
	@echo "Installing TypeScript, Biome, axe-core and the reference MCP server in .tools/node_modules"
	@npm ci --prefix .tools --no-audit --no-fund --silent
	@touch $@

$(PEERS)/node_modules/.bin/redocly: $(PEERS)/package-lock.json
	@.tools/install.sh npm
	@echo "Installing Node 22, the MCP SDK and conformance suite, Redocly and a client generator in $(PEERS)/node_modules"
	@npm ci --prefix $(PEERS) --no-audit --no-fund --silent
	@touch $@
