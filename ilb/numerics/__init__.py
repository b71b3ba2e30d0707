"""Mathematics that knows nothing of bandits."""
