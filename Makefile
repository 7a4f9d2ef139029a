.PHONY: build share install uninstall dist docs demo test test-lab test-interop chaos chaos-short lint bench bench-scale clean

# Tests never install anything, so mongod is found or installed first.
with-mongod = mongod="$$(go run ./test/ensure-mongod)" && REEVE_MONGOD="$$mongod"
comma = ,

PREFIX ?= $(if $(filter 0,$(shell id -u)),/usr/local,$(HOME)/.local)
ARCHES ?= amd64 arm64
# Go derives the version from the checkout. VERSION is for a build that has none.
go-build = CGO_ENABLED=0 go build -trimpath -buildvcs=auto $(if $(VERSION),-ldflags '-X github.com/reeve-project/reeve/internal/version.given=$(VERSION:v%=%)')

build:
	$(go-build) -o bin/reeve ./cmd/reeve

share:
	rm -rf bin/share
	CGO_ENABLED=0 go run -trimpath ./packaging/manual bin/share

install: build share
	packaging/stage bin/reeve "$(DESTDIR)$(PREFIX)"
	@case ":$$PATH:" in *":$(PREFIX)/bin:"*) ;; *) echo 'Now put it on your path: export PATH="$(PREFIX)/bin:$$PATH"' ;; esac

uninstall:
	cd "$(DESTDIR)$(PREFIX)" && rm -rf bin/reeve share/doc/reeve share/man/man1/reeve.1 share/man/man1/reeve-*.1 \
		share/bash-completion/completions/reeve share/zsh/site-functions/_reeve share/fish/vendor_completions.d/reeve.fish

dist: build share
	for arch in $(ARCHES); do GOOS=linux GOARCH=$$arch $(go-build) -o bin/$$arch/reeve ./cmd/reeve || exit; done
	packaging/dist $(ARCHES)

docs:
	page="$$(CGO_ENABLED=0 go run -trimpath ./packaging/manual)" && printf '%s\n' "$$page" >docs/reference.md

demo: build
	examples/demo

# The longest package is named first, so that the others run beside it.
test:
	$(with-mongod) go test -race -timeout 20m ./test/e2e ./...

# Needs Debian 12 and root: see test/lab/README.md. ARGS are for go test.
test-lab:
	test/lab/run $(ARGS)

# Needs checkouts of ops, named in the environment: see docs/compatibility.md.
test-interop:
	$(with-mongod) go test -C test/interop -tags interop -count 1 -timeout 30m $(or $(ARGS),./...)

# Partitions need root and nft: see docs/ha.md. SEED may be a list, with commas between.
chaos:
	$(with-mongod) go test -count 1 -timeout 60m -v -parallel 3 ./test/chaos -chaos -seeds $(or $(SEED),1$(comma)2$(comma)3)
	$(with-mongod) go test -count 1 -timeout 30m ./apiserver -run 'UnderManyAgents|WhoseLoginsAreRefused' -agents 2000 -refused-for 1m
	$(with-mongod) go test -race -count 1 -timeout 30m ./worker/provisioner -run TestRandomSchedules -schedules 1000

chaos-short:
	$(with-mongod) go test -count 1 -timeout 20m -v ./test/chaos -chaos -run TestCampaign -seeds 1 -faults 30

lint:
	@unformatted="$$(gofmt -l .)"; test -z "$$unformatted" || { echo "not gofmt'd: $$unformatted"; exit 1; }
	go vet ./...
	go vet -tags lab,interop ./...
	golangci-lint run ./...
	find .ci examples packaging internal/newcharm test/lab -type f -exec awk 'FNR == 1 && /^#!.*[\/ ](ba)?sh( |$$)/ { print FILENAME }' {} + | \
		xargs shellcheck -x test/lab/*.sh internal/userdata/*.sh
	ruff check --no-cache test/lab test/interop test/bench/peer-nomad

bench: build
	go run ./test/bench $(ARGS)

bench-scale: build
	go run ./test/bench -only estate,models,churn -runs 3 $(ARGS)

clean:
	rm -rf bin dist
