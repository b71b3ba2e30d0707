"""PAC contextual bandits: find a near-best policy with a guarantee."""
