package cluster

import "testing"

func TestWhichChangesEndConnections(t *testing.T) {
	alone, several := Roster{{Machine: "0"}}, Roster{{Machine: "0"}, {Machine: "1"}, {Machine: "2"}}
	for _, tc := range []struct {
		name     string
		roster   Roster
		from, to string
		ends     bool
	}{
		{"a lone controller keeps its callers through an outage", alone, "0", "", false},
		{"one of several lets them look for its successor", several, "0", "", true},
		{"those who waited at the new active one stay", several, "", "0", false},
		{"those who waited at a standby go", several, "", "1", true},
		{"a standby drops what it was passing to a lost controller", several, "1", "", true},
		{"or to a replaced one", several, "1", "2", true},
		{"no news ends nothing", several, "1", "1", false},
	} {
		v := NewView("0", tc.roster)
		v.SetActive(tc.from)
		before := v.Now()
		v.SetActive(tc.to)
		if ended := before.Reign.Err() != nil; ended != tc.ends || v.Now().Reign.Err() != nil {
			t.Errorf("%s: ended is %v, and the new reign's error %v", tc.name, ended, v.Now().Reign.Err())
		}
	}
}
