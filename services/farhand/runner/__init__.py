"""The parent of the agents. It trusts the bridge's decisions and the gate file, and no agent."""
