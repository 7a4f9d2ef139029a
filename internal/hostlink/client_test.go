package hostlink

import (
	"context"
	"encoding/json"
	"net/netip"
	"strings"
	"testing"

	"github.com/juju/errors"

	"github.com/reeve-project/reeve/internal/harvest"
	"github.com/reeve-project/reeve/internal/network"
	"github.com/reeve-project/reeve/internal/rpc"
	"github.com/reeve-project/reeve/provider"
)

// answering is an agent that gives one answer to every call.
type answering struct {
	reply reply
	err   error
}

func (a answering) Call(context.Context, rpc.Request) (json.RawMessage, error) {
	if a.err != nil {
		return nil, a.err
	}
	return json.Marshal(a.reply)
}

func TestOnlyAWellFormedContainerIsBelieved(t *testing.T) {
	start := func(c container) (provider.Instance, error) {
		return Dial(answering{reply: reply{Containers: []container{c}}}).Start(t.Context(), provider.Spec{})
	}
	long := strings.Repeat("x", maxText+1)
	for name, c := range map[string]container{
		"no id":                    {},
		"an id of two lines":       {ID: "a\nb"},
		"an address that is text":  {ID: "c", Address: "it's here"},
		"an address with a zone":   {ID: "c", Address: "fe80::1%it's"},
		"a long harvest mode":      {ID: "c", Tags: harvest.Tags{Marks: harvest.Marks{Mode: harvest.Mode(long)}}},
		"a long name of a link":    {ID: "c", Links: []network.Link{{Interface: long}}},
		"a long gateway of a link": {ID: "c", Links: []network.Link{{Gateway: long}}},
	} {
		if _, err := start(c); err == nil || !strings.Contains(err.Error(), "malformed") {
			t.Errorf("%s: got %v", name, err)
		}
	}
	link := network.Link{Interface: "eth0", MAC: "02:00:00:00:00:01", Address: netip.MustParsePrefix("fd00::5/64")}
	if got, err := start(container{ID: "c", Address: "fd00::5", Links: []network.Link{link}}); err != nil || got.Address != "fd00::5" || got.Links[0] != link {
		t.Errorf("got %+v, %v", got, err)
	}
}

func TestAHostsErrorIsOneShortLine(t *testing.T) {
	text := strings.Repeat("no room\n", 10_000)
	for _, agent := range []answering{{reply: reply{Error: text, Class: "capacity"}}, {err: errors.New(text)}} {
		err := Dial(agent).Destroy(t.Context(), "c")
		if got := err.Error(); len(got) > 2000 || strings.Contains(got, "\n") || !strings.Contains(got, "no room no room") {
			t.Errorf("got %d bytes: %.40q", len(got), got)
		}
		if errors.Is(err, provider.ErrCapacity) != (agent.err == nil) {
			t.Errorf("%.40q has the wrong class", err)
		}
	}
}
