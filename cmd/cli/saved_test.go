package cli

import (
	"context"
	"encoding/json"
	"os"
	"strings"
	"testing"

	"github.com/reeve-project/reeve/internal/params"
	"github.com/reeve-project/reeve/internal/vault"
	"github.com/reeve-project/reeve/internal/yamlfile/yamltest"
)

const savedSettings = "mode: 0755\nversion: 1.10\ncountry: no\nmotd: café\n"

func TestSettingsAndSecretsStayAsTypedHoweverTheyAreSaved(t *testing.T) {
	want := map[string]string{"mode": "0755", "version": "1.10", "country": "no", "motd": "café"}
	from := func(text string) *app { return &app{stdin: strings.NewReader(text)} }
	for application, text := range map[string]string{"": savedSettings, "db": "db:\n" + strings.ReplaceAll("\n"+savedSettings, "\n", "\n  ")} {
		for name, variant := range yamltest.Variants(text) {
			t.Run("settings of "+application+"/"+name, func(t *testing.T) {
				got, err := from(variant).readConfigFlag([]string{"-"}, application)
				check(t, err)
				same(t, want, got)
			})
		}
	}
	for name, variant := range yamltest.Variants(savedSettings) {
		t.Run("secret/"+name, func(t *testing.T) {
			got, err := vault.Read("-", nil, from(variant).readFile)
			check(t, err)
			same(t, want, got.Text())
		})
	}
}

func TestTextParametersStayAsTypedHoweverTheyAreSaved(t *testing.T) {
	s, text := newServer(t), map[string]any{"type": "string"}
	var actions params.Results[params.CharmActions]
	data, err := json.Marshal(map[string]any{"results": []any{map[string]any{"actions": map[string]params.ActionSpec{
		"backup": {Params: map[string]any{"properties": map[string]any{"mode": text, "version": text, "tag": text}}},
	}}}})
	check(t, err)
	check(t, json.Unmarshal(data, &actions))
	reply(s, params.GetCharmActions, actions)
	sent := make(chan string, 1)
	on(s, params.EnqueueOperation, func(_ context.Context, args params.Actions) (params.EnqueuedActions, error) {
		data, err := json.Marshal(args.Actions[0].Parameters)
		sent <- string(data)
		return params.EnqueuedActions{}, err
	})
	for name, variant := range yamltest.Variants(savedSettings) {
		check(t, os.WriteFile("params.yaml", []byte(variant), 0o600))
		if code, _, stderr := reeve("", "run db/leader backup --params params.yaml tag=007 level=1.50"); code != 0 {
			t.Fatalf("%s: %s", name, stderr)
		}
		same(t, `{"country":"no","level":1.5,"mode":"0755","motd":"café","tag":"007","version":"1.10"}`, <-sent)
	}
	fails(t, "run db/0 backup --params -", 1, "is empty")
}

func TestAMisspeltModelSettingIsReported(t *testing.T) {
	var stderr strings.Builder
	(&app{stderr: &stderr}).warnOfUnknownKeys(map[string]string{"default_base": "", "mode": ""})
	same(t, `WARNING "default_base" is not a model setting that Reeve knows; it is kept, but has no effect; did you mean default-base?`+"\n", stderr.String())
}
