from msimg_registry.baselines.pls import fit  # noqa: F401
