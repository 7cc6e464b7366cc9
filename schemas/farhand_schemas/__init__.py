"""Events, the topic table and settings. Data only: no I/O."""
