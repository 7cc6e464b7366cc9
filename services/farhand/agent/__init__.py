"""The built-in agent: an ACP program for Ollama or any OpenAI-compatible endpoint.

It trusts its client's decisions and its own command line. It trusts nothing that a model or a project says.
"""
