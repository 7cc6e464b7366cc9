"""The built-in agent: an ACP program for Ollama or any OpenAI-compatible endpoint."""
