package apiserver

func secretSamples(f *fixture) []sample { return nil }
