"""Settings, errors, geometry and morphology that several packages share."""
