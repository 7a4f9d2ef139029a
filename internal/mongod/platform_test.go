package mongod

import "testing"

func TestTarballSuitsTheMachine(t *testing.T) {
	for _, tc := range []struct{ osRelease, arch, want string }{
		{"VERSION_ID=\"24.04\"\nID=ubuntu\nID_LIKE=debian\nUBUNTU_CODENAME=noble", "amd64", "x86_64-ubuntu2204"},
		{"ID=linuxmint\nID_LIKE=ubuntu\nUBUNTU_CODENAME=focal", "arm64", "aarch64-ubuntu2004"},
		{"VERSION_ID=\"11\"\nID=debian", "amd64", "x86_64-ubuntu2004"},
		{"VERSION_ID=\"13\"\nID=debian", "amd64", "x86_64-debian12"},
		{"VERSION_ID=\"12\"\nID=debian", "arm64", "aarch64-ubuntu2204"},
		{"ID=\"rocky\"\nID_LIKE=\"rhel centos fedora\"\nVERSION_ID=\"8.10\"", "amd64", "x86_64-rhel8"},
		{"ID=fedora\nVERSION_ID=42", "arm64", "aarch64-rhel90"},
		{"ID=\"amzn\"\nID_LIKE=\"fedora\"\nVERSION_ID=\"2023\"", "amd64", "x86_64-amazon2023"},
		{"ID=\"opensuse-leap\"\nID_LIKE=\"suse opensuse\"\nVERSION_ID=\"15.6\"", "amd64", "x86_64-suse15"},
		{"", "amd64", "x86_64-ubuntu2204"},
	} {
		want := "mongodb-linux-" + tc.want + "-" + tarballVersion + ".tgz"
		if got, err := tarballName(tc.osRelease, tc.arch); got != want {
			t.Errorf("%q on %s: got %q, %v; want %q", tc.osRelease, tc.arch, got, err, want)
		}
	}
	_, err := tarballName("ID=alpine", "amd64")
	mustFail(t, err, "no build for Alpine")
	_, err = tarballName("ID=debian", "riscv64")
	mustFail(t, err, "no build for riscv64")
}
