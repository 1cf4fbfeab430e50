# make build                                    bin/sideboard
# make test [RACE=1] [PKG=./cache] [TESTFLAGS=-v]
# make lint                                     needs golangci-lint
# make bench [BENCHFLAGS='--scenario top10']    BENCHFLAGS=--help lists the rest

VERSION ?= $(shell git describe --tags --always --dirty 2>/dev/null || echo dev)
PKG ?= ./...
race := $(if $(RACE),-race)

# Rival libraries live in modules of their own, out of the product's dependencies.
submodules := $(patsubst %/go.mod,%,$(shell find internal -name go.mod))

.PHONY: build test lint bench

build:
	CGO_ENABLED=0 go build -trimpath -ldflags '-X main.version=$(VERSION)' -o bin/sideboard ./cmd/sideboard

# Tests start the program as a process, which go test's cache cannot see: hence -count=1.
test:
	go build $(race) -o bin/test/sideboard ./cmd/sideboard
	SIDEBOARD_BINARY='$(CURDIR)/bin/test/sideboard' go test -count=1 $(race) $(TESTFLAGS) $(PKG)
ifeq ($(PKG),./...)
	@for module in $(submodules); do go -C $$module test $(race) $(TESTFLAGS) ./... || exit; done
endif

lint:
	@for module in . $(submodules); do \
		echo "lint and vet $$module"; \
		(cd $$module && golangci-lint run ./... && go vet ./...) || exit; \
	done

bench:
	go run ./internal/bench $(BENCHFLAGS)
