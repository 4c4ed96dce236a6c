//! Objects, manifests, queries, plans and their checks, free of I/O.
