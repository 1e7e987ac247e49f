# An older Go fetches the version that go.mod names.
export GOTOOLCHAIN := auto

PREFIX ?= /usr/local
BUILD := $(CURDIR)/.build
LINT_VERSION := v2.16.0
LINT := $(BUILD)/golangci-lint-$(LINT_VERSION)/golangci-lint

# macOS and Windows always have a display.
HAS_DISPLAY := $(if $(filter Linux,$(shell uname)),$(DISPLAY),yes)

.PHONY: run build cli desktop install dist test lint cross bench screenshots clean

run:
ifeq ($(HAS_DISPLAY),)
	@$(MAKE) --no-print-directory cli
	@echo "There is no display, so Hookdrill listens in this terminal instead of opening its window." >&2
	@exec $(BUILD)/hookdrill listen $(ARGS)
else
	@$(MAKE) --no-print-directory build
	@exec $(BUILD)/hookdrill-desktop $(ARGS)
endif

build: cli desktop

cli:
	CGO_ENABLED=0 go build -o $(BUILD)/ ./cmd/hookdrill

desktop:
	.ci/setup window
	go build -o $(BUILD)/ ./cmd/hookdrill-desktop

install: build
	.ci/install $(BUILD) "$(DESTDIR)$(PREFIX)"

dist:
	.ci/setup dist
	.ci/dist

test:
	.ci/setup test
	$(MAKE) --no-print-directory lint cross
	go test -race -count=1 -timeout 40m ./...

lint: $(LINT)
	go vet ./...
	$(LINT) run ./...

$(LINT):
	GOBIN=$(dir $@) go install github.com/golangci/golangci-lint/v2/cmd/golangci-lint@$(LINT_VERSION)

# The window's driver needs its target's C toolchain; `make dist` and the release workflow compile it.
cross:
	for system in linux darwin windows; do \
		CGO_ENABLED=0 GOOS=$$system go build ./cmd/hookdrill ./internal/... ./examples/... || exit 1; \
	done

# BENCH picks benchmarks by name; PEER=URL adds a running peer, and SOAK=15m the soak.
BENCH ?= .
SOAK ?= 0
MEASURE := go test -run '^$$' -timeout 2h -bench '$(value BENCH)'
bench:
	.ci/setup bench
	$(MEASURE) ./internal/bench -benchtime 1x -peer '$(PEER)' -soak $(SOAK)
	$(MEASURE) ./internal/engine -benchtime 10s
	$(MEASURE) ./cmd/hookdrill-desktop -benchtime 1x

screenshots:
	.ci/setup screenshots
	go test ./cmd/hookdrill-desktop -run TestScreenshots -count=1 -args -images=$(CURDIR)/docs/images

clean:
	rm -rf $(BUILD)
