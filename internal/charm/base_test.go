package charm

import "testing"

func TestParseBaseDropsTheRisk(t *testing.T) {
	for _, text := range []string{"ubuntu@22.04", "ubuntu@22.04/stable", " Ubuntu@22.04/edge"} {
		base, err := ParseBase(text)
		must(t, err)
		equal(t, base.String(), "ubuntu@22.04")
	}
	equal(t, Base{}.String(), "")
}

func TestParseBaseShowsTheRightForm(t *testing.T) {
	for _, text := range []string{"", "ubuntu", "ubuntu@", "@22.04", "ubuntu:22.04", "ubuntu@22.04@x", "ubuntu@22.04/", "ubuntu@22.04/x", "ubuntu@22 04"} {
		_, err := ParseBase(text)
		refused(t, err, "such as ubuntu@24.04")
	}
	_, err := ParseBase("jammy")
	refused(t, err, "write ubuntu@22.04")
}
