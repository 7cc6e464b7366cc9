"""Bot tokens, encrypted at rest."""
