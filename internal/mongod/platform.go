package mongod

import (
	"fmt"
	"slices"
	"strings"

	"github.com/juju/errors"

	"github.com/reeve-project/reeve/internal/shell"
)

// tarballVersion is the release that is downloaded.
const tarballVersion = "7.0.45"

// tarballName names MongoDB's build for a machine, given the text of its
// os-release file and its GOARCH.
func tarballName(osRelease, goarch string) (string, error) {
	var arch string
	switch goarch {
	case "amd64":
		arch = "x86_64"
	case "arm64":
		arch = "aarch64"
	default:
		return "", errors.Errorf("MongoDB publishes no build for %s processors", goarch)
	}

	field := shell.Variables(osRelease)
	id, major := field["ID"], parseVersion(field["VERSION_ID"])[0]
	family := append(strings.Fields(field["ID_LIKE"]), id)

	// A build runs wherever it finds the glibc, OpenSSL and libcurl that it was
	// made for. This one suits most current distributions, and is tried before
	// it is kept.
	build := "ubuntu2204"
	switch {
	case id == "alpine":
		return "", errors.New("MongoDB publishes no build for Alpine Linux")
	case field["UBUNTU_CODENAME"] == "focal", id == "debian" && major == 11:
		build = "ubuntu2004"
	case id == "debian" && goarch == "amd64":
		build = "debian12"
	case id == "amzn" && major >= 2023:
		build = "amazon2023"
	case slices.Contains(family, "rhel") || slices.Contains(family, "fedora"):
		build = "rhel90"
		if major == 8 {
			build = "rhel8"
		}
	case slices.Contains(family, "suse") && major == 15 && goarch == "amd64":
		build = "suse15"
	}
	return fmt.Sprintf("mongodb-linux-%s-%s-%s.tgz", arch, build, tarballVersion), nil
}
