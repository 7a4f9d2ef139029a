package redact

import (
	"strings"
	"testing"
)

func TestOnlyWhatIsKnownToBeHarmlessIsShown(t *testing.T) {
	for args, want := range map[string]string{
		`{"application":"db","num-units":2,"force":true}`:             `{"application":"db","force":true,"num-units":2}`,
		`{"added-later":"x","nested":{"name":"x"}}`:                   `{"added-later":"(hidden)","nested":{"name":"(hidden)"}}`,
		`{"Changes":[{"tag":"user-a","Password":"x"}]}`:               `{"Changes":[{"Password":"(hidden)","tag":"user-a"}]}`,
		`{"credentials":[{"credential":{"attrs":{"username":"x"}}}]}`: `{"credentials":[{"credential":{"attrs":"(hidden)"}}]}`,
		`{"config":{"port":80,"db-PASS":"x","db":"pg://a:b@c"}}`:      `{"config":{"db":"(hidden)","db-PASS":"(hidden)","port":80}}`,
		`{"parameters":{"a":"0a1b2c3d4e5f6a7b","b":["x"]}}`:           `{"parameters":{"a":"(hidden)","b":"(hidden)"}}`,
		`{"commands":"KEY=x run"}`:                                    `{"commands":"(hidden)"}`,
		`"x"`:                                                         `"(hidden)"`,
	} {
		if got := string(Args([]byte(args))); got != want {
			t.Errorf("%s: got %s", args, got)
		}
	}
	if got := Args([]byte(`{"units":["db/0"` + strings.Repeat(`,"`+strings.Repeat("x", 300)+`"`, 999) + `]}`)); len(got) > maxSize || !strings.Contains(string(got), `"more"`) {
		t.Errorf("a long list gave %s", got)
	}
}
