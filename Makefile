.PHONY: build demo test lint bench clean

build:
	CGO_ENABLED=0 go build -trimpath -o bin/reeve ./cmd/reeve

demo: build
	examples/demo

# Tests never install anything, so mongod is found or installed first.
test:
	mongod="$$(go run ./test/ensure-mongod)" && REEVE_MONGOD="$$mongod" go test -race -timeout 10m ./...

lint:
	@unformatted="$$(gofmt -l .)"; test -z "$$unformatted" || { echo "not gofmt'd: $$unformatted"; exit 1; }
	go vet ./...
	golangci-lint run ./...

bench: build
	go run ./test/bench

clean:
	rm -rf bin
