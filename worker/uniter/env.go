package uniter

import (
	"cmp"
	"os"
	"slices"
	"strconv"
	"strings"

	"github.com/reeve-project/reeve/internal/hook"
	"github.com/reeve-project/reeve/internal/hooktool"
	"github.com/reeve-project/reeve/internal/replica"
	"github.com/reeve-project/reeve/internal/version"
	"github.com/reeve-project/reeve/worker/uniter/hookenv"
)

// environment returns all that a hook is given. Of the agent's own, only PATH
// and Config.Env are passed on.
func (u *uniter) environment(h hook.Hook, r replica.Replica, contextID, socket string) []string {
	machine := r.Machine
	path := cmp.Or(os.Getenv("PATH"), "/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin")
	env := slices.Concat(u.Env, []string{
		"PATH=" + u.toolsDir() + ":" + path,
		"LANG=C.UTF-8", "TERM=tmux-256color", "DEBIAN_FRONTEND=noninteractive", "APT_LISTCHANGES_FRONTEND=none",
		"CHARM_DIR=" + u.charmDir(), "JUJU_CHARM_DIR=" + u.charmDir(),
		"JUJU_UNIT_NAME=" + u.unit, "JUJU_MACHINE_ID=" + u.Machine,
		"JUJU_MODEL_NAME=" + machine.ModelName, "JUJU_MODEL_UUID=" + u.ModelUUID,
		"JUJU_VERSION=" + version.Juju, "JUJU_API_ADDRESSES=" + strings.Join(r.Controllers, " "),
		"JUJU_HOOK_NAME=" + h.Name(), "JUJU_DISPATCH_PATH=hooks/" + h.Name(),
		hooktool.ContextEnv + "=" + contextID, hooktool.SocketEnv + "=" + socket, "JUJU_AGENT_SOCKET_NETWORK=unix",
		"JUJU_SLA=unsupported", "JUJU_PRINCIPAL_UNIT=" + r.Units[u.unit].Principal, "JUJU_AVAILABILITY_ZONE=" + machine.Zone, "CLOUD_API_VERSION=",
	})
	proxied := false
	for _, scheme := range []string{"http", "https", "ftp", "no"} {
		env = append(env, "JUJU_CHARM_"+strings.ToUpper(scheme)+"_PROXY="+machine.ModelConfig.Get("juju-"+scheme+"-proxy"))
		if value := machine.ModelConfig.Get(scheme + "-proxy"); value != "" && (proxied || scheme != "no") {
			env, proxied = append(env, scheme+"_proxy="+value, strings.ToUpper(scheme)+"_PROXY="+value), true
		}
	}
	if h.IsRelation() {
		env = append(env,
			"JUJU_RELATION="+h.Relation.Endpoint, "JUJU_RELATION_ID="+hookenv.RelationID(h.Relation),
			"JUJU_REMOTE_APP="+h.Relation.RemoteApp, "JUJU_REMOTE_UNIT="+h.RemoteUnit)
	}
	if h.Departing != "" {
		env = append(env, "JUJU_DEPARTING_UNIT="+h.Departing)
	}
	if h.IsSecret() {
		env = append(env, "JUJU_SECRET_ID=secret:"+h.Secret.ID, "JUJU_SECRET_LABEL="+h.Secret.Label)
	}
	if h.Kind == hook.SecretRemove || h.Kind == hook.SecretExpired {
		env = append(env, "JUJU_SECRET_REVISION="+strconv.Itoa(h.Secret.Revision))
	}
	return append(env, u.storageEnvironment(h)...)
}
