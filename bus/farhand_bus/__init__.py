"""The broker, its journal, and the skeleton that every service stands on."""
