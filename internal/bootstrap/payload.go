package bootstrap

import (
	"context"
	"debug/buildinfo"
	"debug/elf"
	"fmt"
	"os"
	"runtime/debug"
	"slices"
	"strings"

	"github.com/reeve-project/reeve/internal/constraints"
	"github.com/reeve-project/reeve/internal/fault"
	"github.com/reeve-project/reeve/internal/mongod"
)

// payload is the programs that a controller's host is sent.
type payload struct {
	arch   string
	reeve  *os.File
	mongod mongod.Bundle
}

func (p *payload) close() {
	p.reeve.Close()
	p.mongod.Close()
}

// openPayload finds the programs, and checks that they suit each other and the
// constraints.
func (j *job) openPayload(ctx context.Context) (_ *payload, err error) {
	j.progress.Step("Checking Reeve and mongod")
	path := j.AgentBinary
	if path == "" {
		if path, err = ownBinary(); err != nil {
			return nil, err
		}
	}
	p := &payload{}
	if p.reeve, err = os.Open(path); err != nil {
		return nil, invalid("cannot read %s: %v; give Reeve's binary with --agent-binary", path, fault.Root(err))
	}
	defer func() {
		if err != nil {
			p.close()
		}
	}()
	if p.arch, err = j.checkReeve(p.reeve); err != nil {
		return nil, err
	}
	for _, asked := range []string{j.Constraints[constraints.Arch], j.ModelConstraints[constraints.Arch]} {
		if asked != "" && asked != p.arch {
			return nil, wrongArch("the constraints ask for", asked, p.arch)
		}
	}
	if j.MongoURI != "" {
		return p, nil
	}
	if p.mongod, err = j.openMongod(ctx); err != nil {
		return nil, err
	}
	if arch := archOf(p.mongod.Machine); arch != p.arch {
		return nil, invalid("Reeve's binary is for %s, but mongod is for %s; give --agent-binary and --mongod-archive for the same architecture", p.arch, arch)
	}
	return p, nil
}

func wrongArch(subject, wanted, have string) error {
	return invalid("%s %s, but Reeve's binary is for %s; give --agent-binary and --mongod-archive for %[2]s", subject, wanted, have)
}

func (j *job) openMongod(ctx context.Context) (mongod.Bundle, error) {
	if j.MongodArchive != "" {
		return mongod.OpenArchive(ctx, j.MongodArchive)
	}
	binary, err := mongod.Ensure(ctx, j.progress)
	if err != nil {
		return mongod.Bundle{}, err
	}
	return mongod.OpenBundle(binary)
}

// checkReeve returns the architecture of a binary, if that is Reeve's and can
// run on other hosts.
func (j *job) checkReeve(binary *os.File) (arch string, err error) {
	const build = "build it with CGO_ENABLED=0, as `make` does"
	header, errELF := elf.NewFile(binary)
	built, errBuilt := buildinfo.Read(binary)
	if own, ok := debug.ReadBuildInfo(); errELF != nil || errBuilt != nil || ok && built.Main.Path != own.Main.Path {
		return "", invalid("%s is not a Linux build of Reeve; give one with --agent-binary", binary.Name())
	}
	libraries, _ := header.ImportedLibraries() // A static binary has no list.
	if i := slices.IndexFunc(libraries, notGlibc); i >= 0 {
		return "", invalid("%s needs %s, which other machines may lack; %s", binary.Name(), libraries[i], build)
	} else if len(libraries) > 0 {
		fmt.Fprintf(j.progress, "WARNING %s may not run on machines whose glibc is older than its own; %s\n", binary.Name(), build)
	}
	return archOf(header.Machine), nil
}

func notGlibc(library string) bool {
	return !strings.HasPrefix(library, "ld-linux") &&
		!slices.Contains([]string{"libc.so.6", "libm.so.6", "libdl.so.2", "libpthread.so.0", "libresolv.so.2"}, library)
}

// archOf returns Juju's name for an architecture.
func archOf(machine elf.Machine) string {
	switch machine {
	case elf.EM_PPC64:
		return "ppc64el"
	case elf.EM_S390:
		return "s390x"
	case elf.EM_RISCV:
		return "riscv64"
	}
	return constraints.ArchOf(strings.ToLower(strings.TrimPrefix(machine.String(), "EM_")))
}
