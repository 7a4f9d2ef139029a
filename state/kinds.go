package state

import (
	"encoding/json"
	"strings"

	"github.com/juju/errors"
)

// decodeRecord turns a stored value back into a record, by the kind in its key.
func decodeRecord(key string, data []byte) (record, error) {
	kind, _, _ := strings.Cut(key, "/")
	switch kind {
	case "absentee":
		return decodeAs[absentee](data)
	case "agent-build":
		return decodeAs[modelBuild](data)
	case "annotations":
		return decodeAs[Annotations](data)
	case "application":
		return decodeAs[Application](data)
	case "bag":
		return decodeAs[bag](data)
	case "block":
		return decodeAs[Blocks](data)
	case "build":
		return decodeAs[Upgrade](data)
	case "charm":
		return decodeAs[Charm](data)
	case "controller":
		return decodeAs[ControllerInfo](data)
	case "credential":
		return decodeAs[Credential](data)
	case "file":
		return decodeAs[File](data)
	case "firewall":
		return decodeAs[Firewall](data)
	case "grant":
		return decodeAs[Grant](data)
	case "leadership":
		return decodeAs[Leadership](data)
	case "ledger":
		return decodeAs[Resource](data)
	case "machine":
		return decodeAs[Machine](data)
	case "member":
		return decodeAs[Member](data)
	case "model":
		return decodeAs[ModelInfo](data)
	case "model-entry":
		return decodeAs[ModelEntry](data)
	case "operation":
		return decodeAs[Operation](data)
	case "other-clouds":
		return decodeAs[OtherCloud](data)
	case "progress":
		return decodeAs[progress](data)
	case "receipt":
		return decodeAs[receipt](data)
	case "relation":
		return decodeAs[Relation](data)
	case "restoration":
		return decodeAs[Restoration](data)
	case "rollout":
		return decodeAs[rolloutRecord](data)
	case "secret":
		return decodeAs[secretRecord](data)
	case "secret-content":
		return decodeAs[secretContent](data)
	case "secret-reader":
		return decodeAs[secretReader](data)
	case "sequence":
		return decodeAs[sequence](data)
	case "stale-blob":
		return decodeAs[staleBlob](data)
	case "status":
		return decodeAs[statusRecord](data)
	case "storage":
		return decodeAs[Storage](data)
	case "survey":
		return decodeAs[Survey](data)
	case "task":
		return decodeAs[Task](data)
	case "task-line":
		return decodeAs[taskLine](data)
	case "unit":
		return decodeAs[Unit](data)
	case "unit-state":
		return decodeAs[stateEntry](data)
	case "user":
		return decodeAs[User](data)
	}
	return nil, errors.Errorf("unknown kind of record %q", kind)
}

func decodeAs[R record](data []byte) (record, error) {
	var r R
	err := json.Unmarshal(data, &r)
	return r, err
}
