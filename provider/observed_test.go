package provider

import (
	"fmt"
	"io"
	"slices"
	"testing"
)

var _ interface {
	Zoned
	Networker
	Console
	Deployer
	Firewaller
	Addresser
	Tidier
	Revoker
} = observedExtras{}

func TestAnObservedCloudCanDoWhatItCouldAndNoMore(t *testing.T) {
	var seen []string
	cloud := Observed(Refusing{Err: io.EOF}, func(call string) func(error) {
		return func(err error) { seen = append(seen, fmt.Sprint(call, " ", err)) }
	})
	if _, ok := As[Deployer](cloud); ok {
		t.Error("it has become a Deployer")
	}
	addresser, ok := As[Addresser](cloud)
	if !ok {
		t.Fatal("it is no longer an Addresser")
	}
	_, _ = addresser.Reserve(t.Context(), "host", Tags{}, nil)
	_ = cloud.Destroy(t.Context(), "id")
	if !slices.Equal(seen, []string{"Reserve EOF", "Destroy EOF"}) {
		t.Errorf("got %q", seen)
	}
}
