.PHONY: build demo test test-lab test-interop chaos chaos-short lint bench bench-scale clean

# Tests never install anything, so mongod is found or installed first.
with-mongod = mongod="$$(go run ./test/ensure-mongod)" && REEVE_MONGOD="$$mongod"
comma = ,

build:
	CGO_ENABLED=0 go build -trimpath -o bin/reeve ./cmd/reeve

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
	find .ci examples test/lab -type f -exec awk 'FNR == 1 && /^#!.*[\/ ](ba)?sh( |$$)/ { print FILENAME }' {} + | \
		xargs shellcheck -x test/lab/*.sh internal/userdata/*.sh
	ruff check --no-cache test/lab test/interop test/bench/peer-nomad

bench: build
	go run ./test/bench $(ARGS)

bench-scale: build
	go run ./test/bench -only estate,models,churn -runs 3 $(ARGS)

clean:
	rm -rf bin
