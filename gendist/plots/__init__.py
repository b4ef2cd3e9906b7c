"""Pictures of a fit. Importing any module here loads pyplot, so the result imports them on first use."""
