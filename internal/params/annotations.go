package params

// The calls on annotations.
var (
	GetAnnotations = Method[Entities, Results[AnnotationsResult]]{"Annotations", 2, "Get"}
	SetAnnotations = Method[SetAnnotationsArgs, ErrorResults]{"Annotations", 2, "Set"}
)

// EntityAnnotations are notes on the entity with a tag.
type EntityAnnotations struct {
	Entity      string            `json:"entity"`
	Annotations map[string]string `json:"annotations"`
}

// SetAnnotationsArgs merges annotations by key. An empty value deletes one.
type SetAnnotationsArgs struct {
	Annotations []EntityAnnotations `json:"annotations"`
}

// AnnotationsResult is one entity's. As in Juju, its error is wrapped once more than others.
type AnnotationsResult struct {
	EntityAnnotations
	Error ErrorResult `json:"error,omitzero"`
}
