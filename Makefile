.PHONY: build demo test test-lab test-interop chaos lint bench clean

build:
	CGO_ENABLED=0 go build -trimpath -o bin/reeve ./cmd/reeve

demo: build
	examples/demo

# Tests never install anything, so mongod is found or installed first.
# The longest package is named first, so that the others run beside it.
test:
	mongod="$$(go run ./test/ensure-mongod)" && REEVE_MONGOD="$$mongod" go test -race -timeout 10m ./test/e2e ./...

# Needs Debian 12 and root: see test/lab/README.md. ARGS are for go test.
test-lab:
	test/lab/run $(ARGS)

# Needs checkouts of ops, named in the environment: see docs/compatibility.md.
test-interop:
	mongod="$$(go run ./test/ensure-mongod)" && REEVE_MONGOD="$$mongod" go test -C test/interop -tags interop -count 1 -timeout 30m $(or $(ARGS),./...)

chaos:
	mongod="$$(go run ./test/ensure-mongod)" && REEVE_MONGOD="$$mongod" go test -race -count 1 -timeout 30m ./worker/provisioner -run TestRandomSchedules -schedules 1000

lint:
	@unformatted="$$(gofmt -l .)"; test -z "$$unformatted" || { echo "not gofmt'd: $$unformatted"; exit 1; }
	go vet ./...
	go vet -tags lab,interop ./...
	golangci-lint run ./...
	find .ci examples test/lab -type f -exec awk 'FNR == 1 && /^#!.*[\/ ](ba)?sh( |$$)/ { print FILENAME }' {} + | \
		xargs shellcheck -x test/lab/*.sh internal/userdata/*.sh
	ruff check --no-cache test/lab test/interop

bench: build
	go run ./test/bench

clean:
	rm -rf bin
