package cli

import "testing"

func TestARefreshIsCheckedBeforeAnythingIsSent(t *testing.T) {
	sandbox(t, map[string]string{"db/metadata.yaml": "name: db\nresources: {data: {}, image: {type: oci-image}}", "file": ""})
	for line, want := range map[string]string{
		"refresh db --resume --rollback":           "use either",
		"refresh db --rollback --path db":          "--path does not go with",
		"refresh db --path db --batch 2":           "--batch goes only with",
		"refresh db --path db --rolling --batch 0": "1 or more",
		"attach-resource db data":                  "write NAME=FILE",
		"resources db/x":                           "the name of an application or a unit",

		"deploy ./db --resource data=file --resource data=file": "given twice",
	} {
		fails(t, line, 2, want)
	}
	for line, want := range map[string]string{
		"refresh db --path nothing":                 "there is no charm at ./nothing",
		"refresh db --path db --config x=1":         `unknown option "x"`,
		"refresh db --path db --resource x=file":    "it has data, image",
		"deploy ./db --resource image=ubuntu:1":     "oci-image, which is not supported",
		"deploy ./db --resource data=x":             "there is no such file",
		"deploy ./db --resource data=db":            "not a plain file",
		"refresh db --path db --resource data=file": "no controller",
	} {
		fails(t, line, 1, want)
	}
}
