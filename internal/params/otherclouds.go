package params

// Calls about the definitions that a controller keeps of clouds other than its own.
var (
	AddCloud     = Method[NamedCloud, None]{"Cloud", 7, "AddCloud"}
	RemoveClouds = Method[Entities, ErrorResults]{"Cloud", 7, "RemoveClouds"}
)
