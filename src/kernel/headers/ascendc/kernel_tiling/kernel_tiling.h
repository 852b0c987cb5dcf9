// It has the tiling structs of the high-level libraries, which we lack.
