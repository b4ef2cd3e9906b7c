"""Pictures of a fit. Only `calls` can be imported without loading pyplot."""
